"""The verbs that turn notebook work into project files."""

import contextlib
import posixpath
from collections.abc import Iterator
from typing import Any

import click

from sqlmagic_models.commands.call import Call
from sqlmagic_models.commands.grammar import verb
from sqlmagic_models.commands.guarding import OVERWRITE, new_batch, pass_over, say_changes
from sqlmagic_models.commands.options import argument, flag, value
from sqlmagic_models.commands.outcomes import Listing, Outcome, Report
from sqlmagic_models.commands.previews import own_vars, reading_node
from sqlmagic_models.commands.running import run_nodes
from sqlmagic_models.core.errors import SqlmagicError, suggest
from sqlmagic_models.core.nodes import MODEL, REFERABLE, SEED, Node
from sqlmagic_models.core.wording import counted
from sqlmagic_models.data import frames
from sqlmagic_models.execution.preview import behind, previewing
from sqlmagic_models.execution.rows import RowLimits, node_rows
from sqlmagic_models.services.authoring.checks import checked_node
from sqlmagic_models.services.authoring.destinations import split_name
from sqlmagic_models.services.authoring.guard import SaveAction, codes_in
from sqlmagic_models.services.authoring.journal import Journal
from sqlmagic_models.services.authoring.named_queries import NamedQuery, look_up
from sqlmagic_models.services.authoring.promotion import Planned, Promotion
from sqlmagic_models.services.authoring.row_comparison import difference
from sqlmagic_models.services.insight.diff import ROUNDING

_ALL_ROWS = RowLimits(max_rows=0)


@verb(
    "promote",
    argument("name"),
    value("--to", metavar="FOLDER", default="", help="The folder for its models and seeds."),
    flag("--dry-run", help="Show the files, but write and build nothing."),
    flag("--unchecked", help="Do not compare rows: for a query that gives others each time."),
    OVERWRITE,
)
def promote(call: Call) -> Outcome:
    """Make a scratch query a model, and what it reads models, seeds and sources."""
    folder, name = split_name(MODEL, posixpath.join(call["to"], call["name"]))
    if call.frontend.is_shell:
        raise SqlmagicError(
            "A shell keeps no scratch queries. Promote in a notebook, or in Python."
        )
    queries = call.workspace.queries
    if not (scratch := queries.get(name) or look_up(name, queries, call.frontend.namespace)):
        raise SqlmagicError(
            f"There is no scratch query or DataFrame named '{name}'.",
            hint=suggest(name, queries) or f"Run a cell that starts with: %%dbt -o {name}",
        )
    _warn_of_later_changes(call, scratch)
    _take_options_of(call, scratch)
    promotion = Promotion(call.runtime, new_batch(call), folder)
    promotion.add(scratch)
    if not _can_go_on(call, promotion):
        return Outcome()
    _spare_other_readers(call, promotion)
    if call["dry_run"]:
        _show_plan(call, promotion)
    else:
        _carry_out(call, promotion)
    return _files(promotion)


SEED_FROM = (
    value(
        "--from",
        "frame",
        type=click.UNPROCESSED,
        metavar="DATAFRAME",
        help="First save this DataFrame as the seed, with its types.",
    ),
    OVERWRITE,
)


def seed_from_frame(call: Call) -> Outcome:
    """`seed NAME --from df`."""
    if len(call.selectors) != 1:
        raise SqlmagicError("Name one seed.", hint="Write: %dbt seed NAME --from df")
    folder, name = split_name(SEED, call.selectors[0])
    given = call["frame"]
    frame = call.frontend.namespace.get(given) if isinstance(given, str) else given
    if not frames.is_frame(frame):
        what = f"`{given}`" if isinstance(given, str) else f"This {type(given).__name__}"
        known = (key for key, each in call.frontend.namespace.items() if frames.is_frame(each))
        raise SqlmagicError(f"{what} is not a DataFrame.", hint=suggest(what.strip("`"), known))
    promotion = Promotion(call.runtime, new_batch(call), folder)
    promotion.add_seed(name, frames.to_arrow(name, frame))
    return _carry_out(call, promotion) if _can_go_on(call, promotion) else Outcome()


def _warn_of_later_changes(call: Call, scratch: NamedQuery) -> None:
    namespace, queries = call.frontend.namespace, call.workspace.queries
    frame = namespace.get(scratch.name)
    if scratch.sql and frames.is_frame(frame) and not scratch.gave(frame):
        call.warn(
            f"Python has changed `{scratch.name}` since its query ran, and the model leaves that"
            f" out. To keep its rows as they are now: %dbt seed NAME --from {scratch.name}"
        )
    for reader in scratch.with_all_read():
        for name, read in reader.reads.items():
            with contextlib.suppress(SqlmagicError):
                now = look_up(name, queries, namespace) if name != reader.name else None
                if now and (now.sql != read.sql or not (now.sql or now.rows.equals(read.rows))):
                    call.warn(
                        f"`{name}` has changed since `{reader.name}` read it, and is promoted as it"
                        f" was then. For the new one, run `{reader.name}` again."
                    )


def _take_options_of(call: Call, scratch: NamedQuery) -> None:
    """The models are built with the vars of their queries. Another target is never assumed."""
    given: dict[str, Any] = {}
    for query in scratch.with_all_read():
        for option, chosen in query.connection.items():
            if not call[option] and (option, chosen) != ("target", call.target.name):
                typed = f"--{option.replace('_', '-')}"
                raise SqlmagicError(
                    f"`{query.name}` ran with {typed} {chosen}, so nothing was promoted.",
                    hint=f"Add {typed} here too, to say where its model is to be built.",
                )
        for name, each in query.vars.items():
            if given.setdefault(name, each) != each:
                raise SqlmagicError(
                    f"These queries ran with different values of the var '{name}'.",
                    hint="Models are built with one value. Run the queries again with the same.",
                )
    if not given:
        return
    merged = call.options["vars"] = (call["vars"] or {}) | given | own_vars(call)
    call.render_with(vars=merged)
    call.say(
        f"This takes the query's --vars: {', '.join(map(str, given))}. For the same rows later,"
        " give them to each command, or put them under `vars` in dbt_project.yml.",
        "warn",
    )


def _can_go_on(call: Call, promotion: Promotion) -> bool:
    """Says what has moved on since this was last promoted, as when all cells are run again."""
    promotion.refuse_other_folder()
    kept = [each for each in promotion.planned.values() if each.is_kept]
    for each in kept:
        if each.decision.is_gone:
            value_use = f"moved to {to}" if (to := each.decision.moved_to) else "removed"
            why = f"'{each.name}' was {value_use}, so nothing was written or built."
            pass_over(call, why, *promotion.planned)
        else:
            call.say(f"'{each.name}' was edited since it was promoted, and the edit was kept.")
    if kept:
        codes = ",".join(each.decision.code for each in kept)
        call.say(f"Rows are not compared. To go back to this version, add --overwrite {codes}.")
    return not any(each.decision.is_gone for each in kept)


def _spare_other_readers(call: Call, promotion: Promotion) -> None:
    """A name such as `df` is used again and again, and need not mean what it once did."""
    *read, last = promotion.planned.values()
    allowed = codes_in(call["overwrite"])
    for each in read:
        version = each.decision.code
        if each.decision.verdict is not SaveAction.REPLACE or version in allowed:
            continue
        dag = call.dag
        keys = (key for key, node in dag.nodes.items() if node.file == each.path)
        children = (dag.nodes[child] for key in keys for child in dag.children(key))
        readers = sorted(child.label for child in children if child.resource_type in REFERABLE)
        if readers and promotion.planned.keys().isdisjoint(readers):
            raise SqlmagicError(
                f"'{last.name}' reads another '{each.name}' than the one in {each.path}, which"
                f" '{readers[0]}' reads, so nothing was written.",
                hint="If they are different things, give one of them another name. To replace it"
                f" for all that read it, add --overwrite {','.join([*allowed, version])}.",
            )


def _checked_nodes(call: Call, promotion: Promotion) -> dict[str, Node]:
    nodes = {}
    for name, each in promotion.planned.items():
        node = checked_node(call.inputs, each.kind, each.path, name)
        if not node or not node.enabled:
            raise SqlmagicError(f"The project's config disables {each.path}.")
        nodes[name] = node
    return nodes


def _show_plan(call: Call, promotion: Promotion) -> None:
    batch = promotion.batch
    with call.inputs.overlay(batch.overlay):
        _new_nodes(call, promotion, _checked_nodes(call, promotion))
    for path, text in batch.overlay.items():
        if not batch.is_new(path):
            call.say(f"Would change {path}.\n{batch.diff(path)}")
        else:
            call.say(f"Would create {path}." + ("" if path.endswith(".csv") else f"\n{text}"))
    call.say(f"This is a dry run: nothing was written, or built on {call.target}.")


def _carry_out(call: Call, promotion: Promotion) -> Report:
    """The files are written last, once they have given the right rows."""
    batch, planned = promotion.batch, list(promotion.planned.values())
    compares = not call["unchecked"] and not any(each.is_kept for each in planned)
    with call.inputs.overlay(batch.overlay):
        nodes = _checked_nodes(call, promotion)
        with _dropped_on_failure(call, _new_nodes(call, promotion, nodes)):
            report = _build_and_compare(call, planned, nodes, compares)
            last = planned[-1]
            batch.commit({last.name: last.path}, promoted=list(nodes))
    say_changes(call, batch)
    if compares:
        count = last.rows.num_rows
        call.say(f"The {last.kind} '{last.name}' gives the same {counted(count, 'row')}.")
    return report


def _new_nodes(call: Call, promotion: Promotion, nodes: dict[str, Node]) -> list[Node]:
    """Those with no relation yet. Raises if a new one would replace someone else's."""
    ours, absent = Journal(call.workspace.root).promoted(), []
    with call.runtime.warehouse.connection() as connection:
        for name, node in nodes.items():
            if not node.has_relation:
                continue
            if not connection.find(node.relation):
                absent.append(node)
            elif promotion.batch.is_new(node.file) and name not in ours:
                raise SqlmagicError(
                    f"{node.relation} exists on {call.target}, and the {node.resource_type}"
                    f" '{name}' would replace it, so nothing was written.",
                    hint="Use another name, or drop that relation first.",
                )
    return absent


@contextlib.contextmanager
def _dropped_on_failure(call: Call, nodes: list[Node]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with contextlib.suppress(SqlmagicError), call.runtime.warehouse.connection() as connection:
            for relation in filter(None, (connection.find(n.relation) for n in reversed(nodes))):
                connection.drop(relation)
        raise


def _build_and_compare(
    call: Call, planned: list[Planned], nodes: dict[str, Node], compares: bool
) -> Report:
    seeds = [each for each in planned if each.kind == SEED]
    for seed in seeds:  # in a temporary table, before any that exists is replaced
        if not seed.is_kept:
            _compare(call, seed, nodes[seed.name], 0)
    call.options["select"] = list(nodes)
    report = _build(call, [nodes[seed.name].unique_id for seed in seeds])
    if (last := planned[-1]).kind == MODEL:
        if not compares:  # it may have other parents by now, and a preview builds absent seeds
            previewing(call.runtime, nodes[last.name], lambda compiled: None)
        models = [nodes[each.name].unique_id for each in planned if each.kind == MODEL]
        report = _build(call, [*behind(call.runtime, nodes[last.name]), *models])
        if compares:
            node = nodes[last.name]
            _compare(
                call, last, node if _accumulates(call, node) else reading_node(call, node), ROUNDING
            )
    return report


def _build(call: Call, keys: list[str]) -> Report:
    nodes = [call.dag.nodes[key] for key in dict.fromkeys(keys)]
    built = [node for node in nodes if not node.is_ephemeral and not _accumulates(call, node)]
    report = run_nodes(call, built) if built else Report([])
    if report.error:
        raise report.error.changed(hint="No file was written.")
    return report


def _accumulates(call: Call, node: Node) -> bool:
    """An incremental model that has rows is only previewed: a build would add to them."""
    if node.materialized != "incremental":
        return False
    with call.runtime.warehouse.connection() as connection:
        return connection.find(node.relation) is not None


def _compare(call: Call, planned: Planned, node: Node, tolerance: float) -> None:
    rows = previewing(call.runtime, node, lambda compiled: node_rows(compiled, _ALL_ROWS, {}))
    if found := difference(planned.rows, rows, tolerance):
        hint = (
            "If the data has changed, run the query's cell again. If it gives other rows each time,"
            " as with now() or a limit with no order, add --unchecked."
        )
        if rows.column_names != planned.rows.column_names:
            hint = "Give each column a name of its own with `as`, and run the query's cell again."
        raise SqlmagicError(
            f"As a {planned.kind}, '{planned.name}' gives other rows: {found}."
            " No file was written.",
            hint=hint if planned.kind == MODEL else "Change that column, or leave it out.",
        )


def _files(promotion: Promotion) -> Listing:
    batch = promotion.batch
    kinds = {each.path: each.kind for each in promotion.planned.values()}
    kinds |= {path: "yaml" for path in batch.changed if path not in kinds}

    def change(path: str) -> str:
        return "created" if batch.is_new(path) else "saved" if path in batch.changed else "none"

    records = [{"path": path, "kind": kind, "change": change(path)} for path, kind in kinds.items()]
    return Listing(["path", "kind", "change"], records, [])
