"""Seeds: a CSV file becomes a table."""

from collections.abc import Sequence
from dataclasses import replace

from sqlmagic_models.adapters.warehouse import Connection
from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.relations import TABLE, Column
from sqlmagic_models.core.storage import MAX_SEED_BYTES, check_file_size
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.data.seeds.seed_reader import Seed, read_seed
from sqlmagic_models.execution.materializations.build import Build, BuildResult
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.profiles import target_dialect


def seed_of(inputs: Inputs, node: Node) -> Seed:
    if (unsaved := inputs.files.overlay.get(node.file)) is not None:
        content = unsaved.encode()
    else:
        try:
            with (inputs.root / node.file).open("rb") as file:
                content = file.read(MAX_SEED_BYTES + 1)  # enough to be refused
        except OSError as error:
            raise SqlmagicError(f"Cannot read this: {error.strerror}.", Place(node.file)) from None
    check_file_size(node.file, len(content))
    text = decode(content, node.file, verbatim=True)
    del content  # A seed can be large.
    config = node.config
    types = {str(name): str(kind) for name, kind in config["column_types"].items()}
    seed = read_seed(text, node.file, delimiter=config.get("delimiter"), column_types=types)
    dialect, declared = target_dialect(inputs), {name.lower() for name in types}
    try:
        spelled = [
            dialect.seed_type(name, kind, name.lower() in declared, values)
            for name, kind, values in zip(seed.names, seed.types, seed.rows.columns, strict=True)
        ]
    except SqlmagicError as error:
        raise error.at(Place(node.file)) from None
    return replace(seed, types=spelled)


def seed_to_load(scope: RunScope) -> Seed:
    """Read the seed, and warn of any guess that reading its file needed."""
    seed = seed_of(scope.inputs, scope.node)
    for note in seed.notes:
        scope.say(f"{scope.node.file}: {note}", "warn")
    return seed


def materialize(build: Build) -> BuildResult:
    seed, connection = seed_to_load(build.scope), build.connection
    if _has_same_columns(build, seed):  # the table keeps its grants, indexes and views
        build.before_deleting(build.node.relation)
        build.run(f"delete from {build.node.relation}")
        connection.load(build.node.relation, seed.rows)
    else:
        with build.replacing(TABLE) as table:
            build.run(f"create table {table} ({seed_definitions(connection, build.node, seed)})")
            connection.load(table, seed.rows)
    return BuildResult("seed", seed.rows.num_rows)


def seed_columns(connection: Connection, node: Node, seed: Seed) -> Sequence[Column]:
    """The columns that the seed's table has once it is built."""
    nulls = (
        f"{connection.dialect.cast('null', kind)} as {name}"
        for name, kind in _named_types(connection, node, seed)
    )
    return connection.describe(f"select {', '.join(nulls)}")


def seed_definitions(connection: Connection, node: Node, seed: Seed) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in _named_types(connection, node, seed))


def _named_types(connection: Connection, node: Node, seed: Seed) -> list[tuple[str, str]]:
    quote = str if node.config["quote_columns"] is False else connection.dialect.quote
    return list(zip(map(quote, seed.names), seed.types, strict=True))


def _has_same_columns(build: Build, seed: Seed) -> bool:
    if not build.existing or not build.existing.is_table or build.scope.call("should_full_refresh"):
        return False
    connection = build.connection
    return seed_columns(connection, build.node, seed) == connection.columns(build.existing)
