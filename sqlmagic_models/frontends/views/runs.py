"""A run, under way or finished: its counts, its progress, and a line for each node."""

import re
import shlex
import time
from collections import Counter
from collections.abc import Iterator, Mapping

from markupsafe import Markup

from sqlmagic_models.core.nodes import TEST, UNIT_TEST, Node
from sqlmagic_models.core.results import FAIL, PASS, WARN, NodeResult
from sqlmagic_models.frontends.views.markup import folded, html, joined, spaced
from sqlmagic_models.frontends.views.messages import prose
from sqlmagic_models.frontends.views.node_states import (
    DONE,
    FAILED,
    RUNNING,
    SKIPPED,
    STATES,
    WAITING,
    WARNED,
    Badge,
    duration,
    glyph,
    kind_of,
)
from sqlmagic_models.frontends.views.run_progress import RunProgress

# How many lines are shown at once, and how many of each sort an output holds at all.
_UNFOLDED, _HELD = 8, 100
_PLACE = re.compile(r"^  (?:at|from) (.+?)(?:, line (\d+): (.*))?$", re.MULTILINE)


def heading(run_progress: RunProgress, marks: Mapping[str, Badge]) -> Markup:
    """The counts and the progress bar. A run of one node has only its line."""
    if len(marks) < 2:
        return Markup()
    counts = Counter(mark.state for mark in marks.values())
    chips = (
        t'<span class="chip is-{s}">{words}</span>' for s, words in _counts(run_progress, marks)
    )
    finished = len(run_progress.results)
    progress = "" if finished == len(marks) else f"{finished:,} of {len(marks):,} · "
    order = (DONE, WARNED, FAILED, SKIPPED, RUNNING, WAITING)
    bar = (t'<span class="is-{s}" style="flex:{counts[s]}"></span>' for s in order if counts[s])
    return html(
        t'<div class="top"><strong>{run_progress.title}</strong> {spaced(chips)}'
        t' <span class="end">{progress}{_where(run_progress)}</span></div>'
        t'<div class="bar" role="progressbar" aria-label="Nodes finished"'
        t' aria-valuenow="{finished}" aria-valuemax="{len(marks)}">{bar}</div>'
    )


def lines(run_progress: RunProgress, marks: Mapping[str, Badge]) -> Markup:
    """A line for each node, with the failures first."""
    problems, others = _sorted(run_progress, marks)

    def some(keys: list[str]) -> Markup:
        shown = (_line(run_progress, run_progress.nodes[key], marks[key]) for key in keys[:_HELD])
        return joined(shown, len(keys) > _HELD and t'<p class="aside">{prose(_more(keys))}</p>')

    if len(others) <= _UNFOLDED:
        rest = some(others)
    elif run_progress.ended or not run_progress.began:
        slowest = ", slowest first" * (len(others) > _HELD)
        title = f"{'The other' if problems else 'All'} {len(others):,}{slowest}"
        rest = folded(title, t'<div class="scroll">{some(others)}</div>')
    else:  # one line, so that the page does not jump as nodes come and go
        running = ", ".join(
            run_progress.nodes[key].label for key in others if marks[key].state == RUNNING
        )
        rest = html(t'<div class="line">{glyph(RUNNING)} <span class="said">{running}</span></div>')
    return joined(problems and t'<div class="scroll">{some(problems)}</div>', rest)


def run_text(run_progress: RunProgress, marks: Mapping[str, Badge]) -> str:
    def some(keys: list[str]) -> Iterator[str]:
        for key in keys[:_HELD]:
            name, result = run_progress.nodes[key].label, run_progress.results.get(key)
            status, said = (result.status, result.message or "") if result else (marks[key][0], "")
            took = duration(result.seconds) if result else ""
            yield f"{status.upper():<7} {name:<{width}} {took:>7}  {said}".rstrip()
        yield from [_more(keys)] * (len(keys) > _HELD)

    problems, others = _sorted(run_progress, marks)
    listed = (*problems[:_HELD], *others[:_HELD])
    width = max((len(run_progress.nodes[key].label) for key in listed), default=0)
    counts = Counter(result.status for result in run_progress.results.values())
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    where = run_progress.target and f" on {_where(run_progress)}"
    ending = f"{run_progress.title}{where}: {summary or 'nothing has finished'}."
    return "\n".join([*some(problems), *some(others), ending])


def has_rows(result: NodeResult) -> bool:
    return result.node.resource_type in (TEST, UNIT_TEST) and result.status in (FAIL, WARN)


def failing_test(test: Node, line: Markup, target: str, message: str = "") -> Markup:
    """The test's `line`, which opens onto an empty place that a widget fills with the rows."""
    words = [test.name, *["--whole"] * bool(test.test), *["--target", target] * bool(target)]
    return html(
        t'<details class="problem" data-test="{test.unique_id}">'
        t'<summary class="line">{line}</summary>'
        t'<div class="why">{message and t"<pre>{message}</pre>"}<div class="failing"></div>'
        t'<pre class="python">rows = %dbt failures {shlex.join(words)}</pre></div></details>'
    )


def _sorted(run_progress: RunProgress, marks: Mapping[str, Badge]) -> tuple[list[str], list[str]]:
    keys = [*run_progress.results, *(key for key in marks if key not in run_progress.results)]
    problems = [key for state in (FAILED, WARNED) for key in keys if marks[key].state == state]
    others = [key for key in keys if marks[key].state not in (FAILED, WARNED)]
    if len(others) > _HELD:
        others.sort(
            key=lambda key: -run_progress.results[key].seconds if key in run_progress.results else 0
        )
    return problems, others


def _more(keys: list[str]) -> str:
    return f"And {len(keys) - _HELD:,} more. All are in the DataFrame of `%dbt results`."


def _where(run_progress: RunProgress) -> str:
    return run_progress.target + (
        "" if run_progress.seconds is None else f" · {duration(run_progress.seconds)}"
    )


def _counts(run_progress: RunProgress, marks: Mapping[str, Badge]) -> Iterator[tuple[str, str]]:
    counts = Counter(mark.state for mark in marks.values())
    passed = sum(result.status == PASS for result in run_progress.results.values())
    counts[DONE] -= passed
    for state, (symbol, words) in STATES.items():
        if counts[state] and state != WAITING:
            yield state, f"{symbol} {counts[state]:,} {words}"
    if passed:
        yield DONE, f"{STATES[DONE][0]} {passed:,} passed"


def _line(run_progress: RunProgress, node: Node, mark: Badge) -> Markup:
    result, took = run_progress.results.get(node.unique_id), ""
    if result and mark.state != SKIPPED:
        took = duration(result.seconds)
    elif mark.state == RUNNING:
        took = duration(time.perf_counter() - run_progress.started[node.unique_id])
    message = (result.message or "") if result else mark.note
    first, _, rest = message.partition("\n")
    kind = kind_of(node)
    first = first.removeprefix(f"{kind}, ") if first != kind else ""
    is_error = result and mark.state == FAILED and not has_rows(result)
    said = result.status if result and is_error else first
    target = f"{run_progress.target} · " * (len(run_progress.nodes) == 1)
    cells = html(
        t"{glyph(mark.state)} <strong>{node.label}</strong> <small>{kind}</small>"
        t' <span class="said">{said}</span> <span class="end">{target}{took}</span>'
    )
    if result and has_rows(result):
        return failing_test(node, cells, run_progress.named_target, rest)
    line = html(t'<div class="line">{cells}</div>')
    if is_error:
        return html(
            t'<div class="problem">{line}<div class="why">{error_html(message)}</div></div>'
        )
    return line


def error_html(message: str) -> Markup:
    """An error's words, with each line of the project that it blames set out as code."""
    parts, end = [], 0
    for place in _PLACE.finditer(message):
        path, number, code = place.groups()
        blamed = number and t"<pre><small>{number}</small> {code}</pre>"
        parts += [
            _words(message[end : place.start()]),
            t'<div class="blamed"><small>{path}</small>{blamed}</div>',
        ]
        end = place.end()
    return joined(parts, _words(message[end:]))


def _words(text: str) -> Markup:
    return html(t"<p>{prose(text.strip('\n'))}</p>") if text.strip() else Markup()
