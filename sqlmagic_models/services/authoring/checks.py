"""Checks a cell's text, parsed as part of the project, before it is saved to its file."""

from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.nodes import REFERABLE, SEED, SNAPSHOT, TEST, Node
from sqlmagic_models.parsing.definitions import definitions, definitions_named
from sqlmagic_models.parsing.file_nodes import defined_node
from sqlmagic_models.parsing.generic_test_nodes import tests_of
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.macros import check_macro, macro_blocks, macro_files
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.packages import root_name
from sqlmagic_models.parsing.properties import broken_yaml
from sqlmagic_models.parsing.references import referable
from sqlmagic_models.services.authoring.destinations import MACRO, YAML
from sqlmagic_models.services.authoring.undefined_names import refuse_undefined_names
from sqlmagic_models.templating.macro import macro_name


def checked_node(inputs: Inputs, kind: str, path: str, name: str) -> Node | None:
    """Raise any error in the file. Return the node to preview, if this kind of file has one."""
    root = root_name(inputs)
    if kind != SEED:
        refuse_undefined_names(inputs, path)
    if kind == YAML:
        _check_yaml(inputs, path)
        return None
    if kind == MACRO or (kind == TEST and path in macro_files(inputs, root)):
        if not (blocks := macro_blocks(inputs, path)):
            raise SqlmagicError("There is no {% macro %} or {% test %} block here.", Place(path))
        for block in blocks:
            check_macro(inputs, root, macro_name(block.kind, block.name, block.signature))
        return None
    named = definitions(inputs, root, kind)
    candidates = (
        [d for each in named.values() for d in each] if kind == SNAPSHOT else named.get(name, ())
    )
    definition = next((d for d in candidates if d.file.file == path), None)
    if definition is None:
        cause = "has no {% snapshot %} block" if kind == SNAPSHOT else "would be ignored by dbt"
        raise SqlmagicError(f"{path} {cause}.")
    node = defined_node(inputs, definition)
    rival = referable(inputs, root, definition.name) if kind in REFERABLE and node.enabled else None
    if problem := node.problem or (rival and rival.problem):
        raise problem.at()
    return node


def check_entry(inputs: Inputs, kind: str, name: str, path: str) -> None:
    """Raise any error in one node's entry in the YAML file at `path`."""
    root = root_name(inputs)
    if problem := broken_yaml(inputs, root).get(path):
        raise problem.at()
    refuse_undefined_names(inputs, path)
    for definition in definitions_named(inputs, root, kind, name):
        for test in tests_of(inputs, definition):
            if test.problem:
                raise test.problem.at()


def _check_yaml(inputs: Inputs, path: str) -> None:
    project = manifest(inputs)
    for problem in (*project.problems, *(node.problem for node in project.nodes.values())):
        # When two files describe one node, the error is placed in one and mentions the other.
        if problem and (
            any(place.path == path for place in problem.places) or f" {path}" in problem.message
        ):
            raise problem.at()
