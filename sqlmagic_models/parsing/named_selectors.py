"""Reads selectors.yml."""

from typing import Any

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.yaml_text import load_mapping
from sqlmagic_models.parsing.inputs import Inputs, file_text
from sqlmagic_models.parsing.profiles import TargetScope

SELECTORS_FILE = "selectors.yml"


@memoised
def named_selectors(inputs: Inputs) -> dict[str, dict[str, Any]]:
    written = load_mapping(file_text(inputs, SELECTORS_FILE) or "", SELECTORS_FILE)
    listed = TargetScope(inputs).rendered(
        written.get("selectors") or [], SELECTORS_FILE, ("selectors",)
    )
    if not all(isinstance(item, dict) and {"name", "definition"} <= item.keys() for item in listed):
        raise SqlmagicError(
            "Each selector needs a `name` and a `definition`.", Place(SELECTORS_FILE)
        )
    return {str(item["name"]): item for item in listed}
