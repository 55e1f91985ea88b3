"""Seeds: a CSV file becomes a table."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.core.errors import Place, SqlmagicError
from sqlmagic_models.core.nodes import Node
from sqlmagic_models.core.relations import TABLE, Column
from sqlmagic_models.core.storage import MAX_SEED_BYTES, check_file_size
from sqlmagic_models.core.text_files import decode
from sqlmagic_models.data.seeds import Seed, read_seed
from sqlmagic_models.dialects import BIGQUERY
from sqlmagic_models.dialects.bigquery import NUMERIC_SCALE
from sqlmagic_models.execution.materializations.build import Build, BuildResult
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.profiles import current_target
from sqlmagic_models.warehouses import Connection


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
    warehouse = current_target(inputs).type
    if warehouse == "duckdb":
        return _with_sized_numerics(seed, node.file)
    return _in_googlesql(seed, types) if warehouse == "bigquery" else seed


def seed_to_load(scope: RunScope) -> Seed:
    """Also says how its file was read, where that took a choice."""
    seed = seed_of(scope.inputs, scope.node)
    for note in seed.notes:
        scope.say(f"{scope.node.file}: {note}", "warn")
    return seed


def _with_sized_numerics(seed: Seed, path: str) -> Seed:
    """On DuckDB, a `numeric` with no size would round to three decimals."""
    from sqlmagic_models.data.seeds.numbers import sized_numeric

    types = []
    for name, kind, values in zip(seed.names, seed.types, seed.rows.columns, strict=True):
        is_unsized = kind.strip().lower() in ("numeric", "decimal", "dec")
        if not (sized := sized_numeric(values.combine_chunks()) if is_unsized else kind):
            message = f"The column '{name}' needs more than DuckDB's 38 digits."
            raise SqlmagicError(message, Place(path), hint="Declare it as text, or as float8.")
        types.append(sized)
    return replace(seed, types=types)


def _in_googlesql(seed: Seed, declared: Collection[str]) -> Seed:
    from sqlmagic_models.data.seeds.numbers import sized_numeric

    spelled, folded = [], {name.lower() for name in declared}
    for name, kind, values in zip(seed.names, seed.types, seed.rows.columns, strict=True):
        if name.lower() not in folded:
            kind = BIGQUERY.inferred(kind)
        elif kind.strip().lower() in ("numeric", "decimal"):  # which would round to nine decimals
            sized = sized_numeric(values.combine_chunks())
            scale = sized and Column.from_description(name, sized).numeric_scale
            kind = "NUMERIC" if scale and scale <= NUMERIC_SCALE else "BIGNUMERIC"
        spelled.append(BIGQUERY.Column.translate_type(kind))
    return replace(seed, types=spelled)


def materialize(build: Build) -> BuildResult:
    seed, connection = seed_to_load(build.scope), build.connection
    columns = _named_types(connection, build.node, seed)
    if _has_same_columns(build, seed):  # the table keeps its grants, indexes and views
        build.before_deleting(build.node.relation)
        build.run(f"delete from {build.node.relation}")
        connection.load(build.node.relation, seed.rows)
    else:
        with build.replacing(TABLE) as table:
            build.run(f"create table {table} ({', '.join(f'{n} {kind}' for n, kind in columns)})")
            connection.load(table, seed.rows)
    return BuildResult("seed", seed.rows.num_rows)


def seed_columns(connection: Connection, node: Node, seed: Seed) -> Sequence[Column]:
    """The columns that the seed's table has once it is built."""
    nulls = (
        f"{connection.dialect.cast('null', kind)} as {name}"
        for name, kind in _named_types(connection, node, seed)
    )
    return connection.describe(f"select {', '.join(nulls)}")


def _named_types(connection: Connection, node: Node, seed: Seed) -> list[tuple[str, str]]:
    quote = str if node.config["quote_columns"] is False else connection.dialect.quote
    return list(zip(map(quote, seed.names), seed.types, strict=True))


def _has_same_columns(build: Build, seed: Seed) -> bool:
    if not build.existing or not build.existing.is_table or build.scope.call("should_full_refresh"):
        return False
    connection = build.connection
    return seed_columns(connection, build.node, seed) == connection.columns(build.existing)
