"""A node for each use of a generic test in YAML, named and numbered exactly as dbt does it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlmagic_models.core.errors import SqlmagicError
from sqlmagic_models.core.memo import memoised
from sqlmagic_models.core.nodes import SOURCE, TEST, GenericTest, Node, Ref, SourceRef
from sqlmagic_models.parsing.configs import as_list
from sqlmagic_models.parsing.definitions import Definition
from sqlmagic_models.parsing.docs_blocks import PropertiesScope
from sqlmagic_models.parsing.file_nodes import defined_node, entry_of
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.model_versions import TEST_KEYS
from sqlmagic_models.parsing.node_dicts import column_tags
from sqlmagic_models.parsing.node_scope import ParseResult, ParseScope
from sqlmagic_models.parsing.placement import finished, provisional_relation
from sqlmagic_models.parsing.profiles import target_dialect
from sqlmagic_models.parsing.properties import PropertiesEntry, entries_named
from sqlmagic_models.parsing.settings_scope import Keys
from sqlmagic_models.parsing.sources import source_node, table_entries
from sqlmagic_models.templating.helpers import md5

# When these keys appear among a test's arguments, they are configs.
_CONFIG_KEYS = (
    *("severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc"),
    *("store_failures", "store_failures_as", "meta", "database", "schema", "alias"),
)
_LONGEST_NAME = 63
_NOT_IN_NAMES = re.compile(r"[^0-9a-zA-Z_]+")


class _Subject(NamedTuple):
    """What tests need to know about the node that they test. Editing its SQL changes none of it."""

    unique_id: str
    label: str  # how the node appears in a test's name
    reference: Ref | SourceRef
    tags: tuple[str, ...]
    entry: PropertiesEntry

    @property
    def call(self) -> str:
        """The Jinja call that gives the node's relation."""
        match self.reference:
            case SourceRef(source, table):
                return f"source('{source}', '{table}')"
            case Ref(name, _, version):
                return f"ref('{name}', version='{version}')" if version else f"ref('{name}')"


@memoised
def _subject(inputs: Inputs, key: Definition | tuple[str, str, str]) -> _Subject | None:
    if not isinstance(key, Definition):
        node = source_node(inputs, *key)
        if node is None:
            return None
        _, source, table = key
        entry = table_entries(inputs, *key)[-1]
        # A source's tests inherit these tags, but not tags that are set as a config.
        written = {
            tag for key in ("tags", "source_tags") for tag in as_list(node.properties.get(key))
        }
        tags = tuple(sorted(written))
        return _Subject(node.unique_id, f"{source}_{table}", SourceRef(source, table), tags, entry)
    try:
        described = entry_of(inputs, key)
    except SqlmagicError:  # The node itself reports this error.
        return None
    if described is None:
        return None
    node = defined_node(inputs, key)
    if node.version is None:
        return _Subject(node.unique_id, node.name, Ref(node.name), (), described)
    reference = Ref(node.name, None, str(node.version))
    return _Subject(node.unique_id, f"{node.name}_v{node.version}", reference, (), described)


@memoised
def tests_of(inputs: Inputs, key: Definition | tuple[str, str, str]) -> tuple[Node, ...]:
    """Return the tests of a definition, or of a source table given as (package, source, table)."""
    subject = _subject(inputs, key)
    if subject is None:
        return ()
    return tuple(_test_node(inputs, subject, *use) for use in _uses(subject.entry))


@memoised
def tests_of_absent(inputs: Inputs, package: str, section: str, name: str) -> tuple[Node, ...]:
    """The tests that YAML gives to a node that does not exist."""
    entry = entries_named(inputs, package, section, name)[0]
    subject = _Subject("", name, Ref(name), (), entry)
    return tuple(_test_node(inputs, subject, *use) for use in _uses(entry))


def _uses(entry: PropertiesEntry) -> Iterator[tuple[Any, dict[str, Any] | None, Keys]]:
    holders: list[tuple[dict[str, Any] | None, Keys]] = [
        (column, ("columns", str(column["name"]))) for column in entry.written.get("columns") or ()
    ]
    for column, keys in (*holders, (None, ())):
        for key in TEST_KEYS:
            for written in (column or entry.written).get(key) or ():
                yield written, column, (*keys, key)


def _read(written: Any) -> tuple[str, dict[str, Any]]:
    """The test's name, and everything given with it."""
    if isinstance(written, str):
        return written, {}
    if isinstance(written, dict) and "test_name" in written:
        return str(written["test_name"]), {k: v for k, v in written.items() if k != "test_name"}
    if isinstance(written, dict) and len(written) == 1:
        [(name, given)] = written.items()
        if isinstance(given, dict | None):
            return str(name), dict(given or {})
    hint = "Indent its arguments further than its name."
    raise SqlmagicError("A test is a name, or a name with a mapping of arguments.", hint=hint)


def _test_node(
    inputs: Inputs, subject: _Subject, written: Any, column: dict[str, Any] | None, keys: Keys
) -> Node:
    entry, file = subject.entry, subject.entry.file
    problem, configs, description = None, {}, None
    full_name, given = "invalid", dict[str, Any]()
    try:
        full_name, given = _read(written)
        configs = {key: given.pop(key) for key in _CONFIG_KEYS if key in given}
        nested, arguments = given.pop("config", None) or {}, given.pop("arguments", None) or {}
        if not isinstance(nested, dict) or not isinstance(arguments, dict):
            raise SqlmagicError("A test's `config` and `arguments` must be mappings.")
        configs |= nested | {key: arguments[key] for key in _CONFIG_KEYS if key in arguments}
        if (description := given.pop("description", None)) or configs:
            own = {"config": configs, "description": description}
            configs, description = (
                PropertiesScope(inputs, file.package)
                .rendered(own, file.file, (*entry.keys, *keys, full_name))
                .values()
            )
        custom_name = given.pop("name", None)
        given |= {key: value for key, value in arguments.items() if key not in _CONFIG_KEYS}
    except SqlmagicError as error:
        problem, configs, custom_name = error.at(), {}, None

    test = _generic_test(inputs, subject, full_name, given, column)
    name, short_name = (str(custom_name),) * 2 if custom_name else _names(test, subject)
    if short_name != name:
        configs = {"alias": short_name} | configs
    macro = ".".join(filter(None, (test.namespace, f"test_{test.name}")))
    draft = Node(
        unique_id=f"{TEST}.{file.package}.{name}.{_hash(name, test)}",
        resource_type=TEST,
        name=name,
        package=file.package,
        fqn=(file.package, *file.folders, name),
        file=file.file,
        original_file_path=file.original_file_path,
        path=f"{short_name}.sql",
        relation=provisional_relation(inputs, name),
        tags=(*subject.tags, *column_tags(column or {}), *as_list(configs.get("tags"))),
        raw_code=f"{{{{ {macro}(**_dbt_generic_test_kwargs) }}}}",
        properties={"description": description},
        yaml_keys=(*entry.keys, *keys, full_name),
        test=test,
    )
    parsed = _parsed(inputs, draft, test, subject)
    if problem := problem or parsed.problem:
        place = entry.place(inputs, *keys, full_name)
        draft = draft.changed(problem=problem if place in problem.places else problem.at(place))
    return finished(inputs, draft, parsed, [*parsed.configs, configs])


def _parsed(inputs: Inputs, draft: Node, test: GenericTest, subject: _Subject) -> ParseResult:
    is_bare = test.column_name and not test.namespace and len(test.arguments) == 2
    if is_bare and (usual := _parsed_built_in(inputs, draft.package, test.name)):
        return usual._replace(references=(subject.reference,))
    scope = ParseScope(inputs, draft)
    return scope.record(lambda: scope.generic_test_sql(test))


@memoised
def _parsed_built_in(inputs: Inputs, package: str, name: str) -> ParseResult | None:
    """Parse a built-in test once for all columns. Return None if it uses a project's macro."""
    relation = provisional_relation(inputs, name)
    scope = ParseScope(inputs, Node("", TEST, name, package, (), "", relation=relation))
    arguments = {"column_name": "any", "model": _model_argument("ref('any')")}
    test = GenericTest(name, None, arguments, "any", "")
    parsed = scope.record(lambda: scope.generic_test_sql(test))
    return parsed if scope.used_only_built_ins and not parsed.problem else None


def _model_argument(call: str) -> str:
    return f"{{{{ get_where_subquery({call}) }}}}"


def _generic_test(
    inputs: Inputs,
    subject: _Subject,
    full_name: str,
    arguments: dict[str, Any],
    column: dict[str, Any] | None,
) -> GenericTest:
    if column:
        quoting = subject.entry.written.get("quoting") or {}
        quoted = column.get("quote", subject.unique_id.startswith(SOURCE) and quoting.get("column"))
        name = str(column["name"])
        name = target_dialect(inputs).quote(name) if quoted else name
        arguments = arguments | {"column_name": name}
    arguments = arguments | {"model": _model_argument(subject.call)}
    namespace, _, test = full_name.rpartition(".")
    column_name = arguments.get("column_name") if column else None
    return GenericTest(test, namespace or None, arguments, column_name, subject.unique_id)


def _names(test: GenericTest, subject: _Subject) -> tuple[str, str]:
    """Return the test's name, and a name for its file and table that fits Postgres's limit."""
    words = []
    for key in sorted(test.arguments.keys() - {"model"}, key=str):
        value = test.arguments[key]
        value = list(value.values()) if isinstance(value, dict) else value
        values = value if isinstance(value, list) else [value]
        words += [_NOT_IN_NAMES.sub("_", str(item)) for item in values]
    on_source = "source" if subject.unique_id.startswith(SOURCE) else None
    stem = "_".join(filter(None, (test.namespace, on_source, test.name, subject.label)))
    name = f"{stem}_{'__'.join(words)}"
    return name, name if len(name) <= _LONGEST_NAME else f"{stem[:30]}_{md5(name)}"


def _hash(name: str, test: GenericTest) -> str:
    described = {"kwargs": test.arguments, "name": test.name, "namespace": test.namespace}
    return md5(name + repr(_as_text(described)))[-10:]


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_text(value[key]) for key in sorted(value, key=str)}
    return list(map(_as_text, value)) if isinstance(value, list) else str(value)
