"""The verbs and their options, declared once for the magics, the shell and Python."""

from collections.abc import Mapping
from types import MappingProxyType

from sqlmagic_models.commands import dbt_verbs, notebook_verbs
from sqlmagic_models.commands.grammar import Verb

VERBS: Mapping[str, Verb] = MappingProxyType(
    {verb.name: verb for verb in (*dbt_verbs.VERBS, *notebook_verbs.VERBS)}
)
