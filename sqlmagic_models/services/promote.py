"""The services that turn notebook work into project files."""

import contextlib
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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
from sqlmagic_models.services.file_changes import new_batch, pass_over, say_changes
from sqlmagic_models.services.insight.diff import ROUNDING
from sqlmagic_models.services.node_runs import run_nodes
from sqlmagic_models.services.outcomes import Listing, Outcome, Report
from sqlmagic_models.services.previews import accumulates, own_vars, reading_node
from sqlmagic_models.services.task import Task

_ALL_ROWS = RowLimits(max_rows=0)


@dataclass(frozen=True, kw_only=True)
class PromoteRequest:
    name: str
    # The folder for its models and seeds.
    to: str = ""
    dry_run: bool = False
    # Do not compare the model's rows with the query's.
    unchecked: bool = False
    overwrite: str | None = None


class FileRow(NamedTuple):
    path: str
    kind: str
    change: str


def promote(task: Task, request: PromoteRequest) -> Outcome:
    """Make a scratch query a model, and what it reads models, seeds and sources."""
    folder, name = split_name(MODEL, posixpath.join(request.to, request.name))
    if task.frontend.is_shell:
        raise SqlmagicError(
            "A shell keeps no scratch queries. Promote in a notebook, or in Python."
        )
    queries = task.workspace.queries
    if not (scratch := queries.get(name) or look_up(name, queries, task.frontend.namespace)):
        raise SqlmagicError(
            f"There is no scratch query or DataFrame named '{name}'.",
            hint=suggest(name, queries) or f"Run a cell that starts with: %%dbt -o {name}",
        )
    _warn_of_later_changes(task, scratch)
    _take_options_of(task, scratch)
    promotion = Promotion(task.runtime, new_batch(task, request.overwrite), folder)
    promotion.add(scratch)
    if not _can_go_on(task, promotion):
        return Outcome()
    _spare_other_readers(task, promotion, request.overwrite)
    if request.dry_run:
        _show_plan(task, promotion)
    else:
        _carry_out(task, promotion, unchecked=request.unchecked)
    return _files(promotion)


def seed_from_frame(task: Task, path: str, given: object, overwrite: str | None) -> Outcome:
    """Saves a DataFrame, or the one that `given` names, as a seed, and loads it."""
    folder, name = split_name(SEED, path)
    frame = task.frontend.namespace.get(given) if isinstance(given, str) else given
    if not frames.is_frame(frame):
        what = f"`{given}`" if isinstance(given, str) else f"This {type(given).__name__}"
        known = (key for key, each in task.frontend.namespace.items() if frames.is_frame(each))
        raise SqlmagicError(f"{what} is not a DataFrame.", hint=suggest(what.strip("`"), known))
    promotion = Promotion(task.runtime, new_batch(task, overwrite), folder)
    promotion.add_seed(name, frames.to_arrow(name, frame))
    return _carry_out(task, promotion) if _can_go_on(task, promotion) else Outcome()


def _warn_of_later_changes(task: Task, scratch: NamedQuery) -> None:
    namespace, queries = task.frontend.namespace, task.workspace.queries
    frame = namespace.get(scratch.name)
    if scratch.sql and frames.is_frame(frame) and not scratch.gave(frame):
        task.warn(
            f"Python has changed `{scratch.name}` since its query ran, and the model leaves that"
            f" out. To keep its rows as they are now: %dbt seed NAME --from {scratch.name}"
        )
    for reader in scratch.with_all_read():
        for name, read in reader.reads.items():
            with contextlib.suppress(SqlmagicError):
                now = look_up(name, queries, namespace) if name != reader.name else None
                if now and (now.sql != read.sql or not (now.sql or now.rows.equals(read.rows))):
                    task.warn(
                        f"`{name}` has changed since `{reader.name}` read it, and is promoted as it"
                        f" was then. For the new one, run `{reader.name}` again."
                    )


def _take_options_of(task: Task, scratch: NamedQuery) -> None:
    """The models are built with the vars of their queries. Another target is never assumed."""
    given: dict[str, Any] = {}
    for query in scratch.with_all_read():
        for option, chosen in query.connection.items():
            if not task.options.arguments.get(option) and (option, chosen) != (
                "target",
                task.target.name,
            ):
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
    merged = {**task.options.vars, **given, **own_vars(task)}
    task.use_options(replace(task.options, vars=merged))
    task.say(
        f"This takes the query's --vars: {', '.join(map(str, given))}. For the same rows later,"
        " give them to each command, or put them under `vars` in dbt_project.yml.",
        "warn",
    )


def _can_go_on(task: Task, promotion: Promotion) -> bool:
    """Reports the files that were edited, moved or removed since an earlier promotion."""
    promotion.refuse_other_folder()
    kept = [each for each in promotion.planned.values() if each.is_kept]
    for each in kept:
        if each.decision.is_gone:
            fate = f"moved to {to}" if (to := each.decision.moved_to) else "removed"
            why = f"'{each.name}' was {fate}, so nothing was written or built."
            pass_over(task, why, *promotion.planned)
        else:
            task.say(f"'{each.name}' was edited since it was promoted, and the edit was kept.")
    if kept:
        codes = ",".join(each.decision.code for each in kept)
        task.say(f"Rows are not compared. To go back to this version, add --overwrite {codes}.")
    return not any(each.decision.is_gone for each in kept)


def _spare_other_readers(task: Task, promotion: Promotion, overwrite: str | None) -> None:
    """Refuses to replace a model that others read: a name such as `df` is often used again."""
    *read, last = promotion.planned.values()
    allowed = codes_in(overwrite)
    for each in read:
        version = each.decision.code
        if each.decision.action is not SaveAction.REPLACE or version in allowed:
            continue
        dag = task.dag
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


def _checked_nodes(task: Task, promotion: Promotion) -> dict[str, Node]:
    nodes = {}
    for name, each in promotion.planned.items():
        node = checked_node(task.inputs, each.kind, each.path, name)
        if not node or not node.enabled:
            raise SqlmagicError(f"The project's config disables {each.path}.")
        nodes[name] = node
    return nodes


def _show_plan(task: Task, promotion: Promotion) -> None:
    batch = promotion.batch
    with task.inputs.overlay(batch.overlay):
        _new_nodes(task, promotion, _checked_nodes(task, promotion))
    for path, text in batch.overlay.items():
        if not batch.is_new(path):
            task.say(f"Would change {path}.\n{batch.diff(path)}")
        else:
            task.say(f"Would create {path}." + ("" if path.endswith(".csv") else f"\n{text}"))
    task.say(f"This is a dry run: nothing was written, or built on {task.target}.")


def _carry_out(task: Task, promotion: Promotion, *, unchecked: bool = False) -> Report:
    """The files are written last, once they have given the right rows."""
    batch, planned = promotion.batch, list(promotion.planned.values())
    compares = not unchecked and not any(each.is_kept for each in planned)
    with task.inputs.overlay(batch.overlay):
        nodes = _checked_nodes(task, promotion)
        with _dropped_on_failure(task, _new_nodes(task, promotion, nodes)):
            report = _build_and_compare(task, planned, nodes, compares)
            last = planned[-1]
            batch.commit({last.name: last.path}, promoted=list(nodes))
    say_changes(task, batch)
    if compares:
        count = last.rows.num_rows
        task.say(f"The {last.kind} '{last.name}' gives the same {counted(count, 'row')}.")
    return report


def _new_nodes(task: Task, promotion: Promotion, nodes: dict[str, Node]) -> list[Node]:
    """The nodes with no relation yet. Raises if a new node would replace someone else's table."""
    ours, absent = Journal(task.workspace.root).promoted(), []
    with task.runtime.warehouse.connection() as connection:
        for name, node in nodes.items():
            if not node.has_relation:
                continue
            if not connection.find(node.relation):
                absent.append(node)
            elif promotion.batch.is_new(node.file) and name not in ours:
                raise SqlmagicError(
                    f"{node.relation} exists on {task.target}, and the {node.resource_type}"
                    f" '{name}' would replace it, so nothing was written.",
                    hint="Use another name, or drop that relation first.",
                )
    return absent


@contextlib.contextmanager
def _dropped_on_failure(task: Task, nodes: list[Node]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with contextlib.suppress(SqlmagicError), task.runtime.warehouse.connection() as connection:
            for relation in filter(None, (connection.find(n.relation) for n in reversed(nodes))):
                connection.drop(relation)
        raise


def _build_and_compare(
    task: Task, planned: list[Planned], nodes: dict[str, Node], compares: bool
) -> Report:
    seeds = [each for each in planned if each.kind == SEED]
    for seed in seeds:  # in a temporary table, before any that exists is replaced
        if not seed.is_kept:
            _compare(task, seed, nodes[seed.name], 0)
    report = _build(task, [nodes[seed.name].unique_id for seed in seeds])
    if (last := planned[-1]).kind == MODEL:
        if not compares:  # it may have other parents by now, and a preview builds absent seeds
            previewing(task.runtime, nodes[last.name], lambda compiled: None)
        models = [nodes[each.name].unique_id for each in planned if each.kind == MODEL]
        report = _build(task, [*behind(task.runtime, nodes[last.name]), *models])
        if compares:
            node = nodes[last.name]
            _compare(
                task, last, node if accumulates(task, node) else reading_node(task, node), ROUNDING
            )
    return report


def _build(task: Task, keys: list[str]) -> Report:
    nodes = [task.dag.nodes[key] for key in dict.fromkeys(keys)]
    # An incremental model that has rows is only previewed: a build would add to them.
    built = [node for node in nodes if not node.is_ephemeral and not accumulates(task, node)]
    report = run_nodes(task, built) if built else Report([])
    if report.error:
        raise report.error.changed(hint="No file was written.")
    return report


def _compare(task: Task, planned: Planned, node: Node, tolerance: float) -> None:
    rows = previewing(task.runtime, node, lambda compiled: node_rows(compiled, _ALL_ROWS, {}))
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


def _files(promotion: Promotion) -> Listing[FileRow]:
    batch = promotion.batch
    kinds = {each.path: each.kind for each in promotion.planned.values()}
    kinds |= {path: "yaml" for path in batch.changed if path not in kinds}

    def change(path: str) -> str:
        return "created" if batch.is_new(path) else "saved" if path in batch.changed else "none"

    rows = [FileRow(path, kind, change(path)) for path, kind in kinds.items()]
    return Listing(FileRow._fields, rows, [])
