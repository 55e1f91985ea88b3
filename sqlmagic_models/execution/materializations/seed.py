"""Seeds: a CSV file becomes a table."""

from collections.abc import Collection
from dataclasses import replace

from sqlmagic_models.compilation.run_scope import RunScope
from sqlmagic_models.dialects import BIGQUERY
from sqlmagic_models.dialects.bigquery import NUMERIC_SCALE
from sqlmagic_models.errors import Place, SqlmagicError
from sqlmagic_models.execution.materializations.build import Build, Outcome
from sqlmagic_models.nodes import Node
from sqlmagic_models.parsing.inputs import Inputs
from sqlmagic_models.parsing.profiles import current_target
from sqlmagic_models.relations import TABLE, Column, quote
from sqlmagic_models.seeds import MAX_SEED_BYTES, Seed, read_seed


def seed_of(inputs: Inputs, node: Node) -> Seed:
    if (unsaved := inputs.files.overlay.get(node.file)) is not None:
        content = unsaved.encode()
    else:
        try:
            with (inputs.root / node.file).open("rb") as file:
                content = file.read(MAX_SEED_BYTES + 1)  # enough to be refused
        except OSError as error:
            raise SqlmagicError(f"Cannot read this: {error.strerror}.", Place(node.file)) from None
    config = node.config
    types = {str(name): str(kind) for name, kind in config["column_types"].items()}
    seed = read_seed(content, node.file, delimiter=config.get("delimiter"), column_types=types)
    warehouse = current_target(inputs).type
    if warehouse == "duckdb":
        return seed.with_sized_numerics(node.file)
    return _in_googlesql(seed, types) if warehouse == "bigquery" else seed


def seed_to_load(scope: RunScope) -> Seed:
    """Also says how its file was read, where that took a choice."""
    seed = seed_of(scope.inputs, scope.node)
    for note in seed.notes:
        scope.say(f"{scope.node.file}: {note}", "warn")
    return seed


def _in_googlesql(seed: Seed, declared: Collection[str]) -> Seed:
    from sqlmagic_models.seeds.numbers import sized_numeric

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


def materialize(build: Build) -> Outcome:
    seed, connection = seed_to_load(build.scope), build.connection
    names = seed.names if build.config["quote_columns"] is False else list(map(quote, seed.names))
    columns = list(zip(names, seed.types, strict=True))
    if _has_same_columns(build, columns):  # the table keeps its grants, indexes and views
        build.before_deleting(build.node.relation)
        build.run(f"delete from {build.node.relation}")
        connection.load(build.node.relation, seed.rows)
    else:
        with build.replacing(TABLE) as table:
            build.run(f"create table {table} ({', '.join(f'{n} {kind}' for n, kind in columns)})")
            connection.load(table, seed.rows)
    return Outcome("seed", seed.rows.num_rows)


def _has_same_columns(build: Build, columns: list[tuple[str, str]]) -> bool:
    if not build.existing or not build.existing.is_table or build.scope.call("should_full_refresh"):
        return False
    nulls = ", ".join(f"cast(null as {kind}) as {name}" for name, kind in columns)
    return build.connection.describe(f"select {nulls}") == build.connection.columns(build.existing)
