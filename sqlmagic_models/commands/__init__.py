"""The verbs and their options, declared once for the magics, the shell and Python."""

from collections.abc import Mapping
from types import MappingProxyType

from sqlmagic_models.commands import (
    building,
    cells,
    changes,
    cost,
    describing,
    docs,
    graphs,
    inspecting,
    moving,
    packages,
    projects,
    promoting,
    reading,
    versions,
)
from sqlmagic_models.commands.grammar import Verb

VERBS: Mapping[str, Verb] = MappingProxyType(
    {
        verb.name: verb
        for module in (
            projects,
            packages,
            building,
            reading,
            inspecting,
            graphs,
            docs,
            changes,
            cost,
            promoting,
            describing,
            moving,
            versions,
            cells,
        )
        for verb in vars(module).values()
        if isinstance(verb, Verb)
    }
)
