"""Any sequence of batches gives what a few lines of Python say that it should."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.execution.building.support import incremental, raw, snapshot, without_bigquery
from tests.support.bigquery.respelling import respelling

quickly = settings(
    max_examples=8,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# Few keys, so that they meet often.
keys = st.tuples(st.sampled_from([None, 0, 1]), st.sampled_from([None, "", "a"]))
values = st.sampled_from([None, 0, 1])
MODES = ["ignore", "invalidate", "new_record"]


def as_sql(*row):
    return ", ".join("null" if value is None else repr(value) for value in row)


@without_bigquery
@quickly
@given(st.lists(st.lists(st.tuples(keys, values), max_size=6), min_size=3, max_size=5))
def test_keyed_strategies(site, batches):
    site.sql("drop table if exists merged; drop table if exists replaced")
    site.models(
        merged=incremental(strategy="merge", unique_key=["a", "b"]),
        replaced=incremental(strategy="delete+insert", unique_key=["a", "b"]),
    )
    merged, replaced = {}, []
    for batch in [[], *batches]:
        raw(site, "a int, b text, v int", *(as_sql(*key, v) for key, v in batch))
        results = site.project.run(no_raise=True)
        latest = dict(batch)
        is_unique = len(latest) == len(batch)
        assert list(results["status"]).count("error") == (not is_unique)
        merged |= latest if is_unique else {}
        replaced = [row for row in replaced if row[0] not in latest] + batch
        assert Counter(site.rows("merged")) == Counter((*k, v) for k, v in merged.items())
        assert Counter(site.rows("replaced")) == Counter((*k, v) for k, v in replaced)


def advance(history, source, mode, has_changed):
    """A key's history is a list of [value, updated, state], where only the last may be open."""
    for key in {*history, *source}:
        versions = history.setdefault(key, [])
        last = versions[-1] if versions and versions[-1][2] == "open" else None
        if key in source:
            if not last or has_changed(last, source[key]):
                history[key] = [[*v[:2], "closed"] for v in versions] + [[*source[key], "open"]]
        elif last and mode != "ignore":
            last[2] = "closed"
            versions += [[*last[:2], "deleted"]] * (mode == "new_record")


@without_bigquery
@pytest.mark.parametrize(
    ("strategy", "has_changed"),
    [
        ({"strategy": "timestamp", "updated_at": "changed"}, lambda old, new: new[1] > old[1]),
        ({"strategy": "check", "check_cols": ["v"]}, lambda old, new: new[0] != old[0]),
    ],
    ids=["timestamp", "check"],
)
@settings(quickly, max_examples=5)
@given(
    sources=st.lists(
        st.dictionaries(st.sampled_from([None, 0, 1]), st.tuples(values, st.integers(1, 4))),
        min_size=4,
        max_size=6,
    )
)
def test_snapshots(site, strategy, has_changed, sources):
    for mode in MODES:
        [text] = snapshot(**strategy, hard_deletes=mode).values()
        site.write({f"snapshots/{mode}.sql": text.replace("history", f"by_{mode}")})
    site.sql(";".join(f"drop table if exists by_{mode}" for mode in MODES))
    expected = {mode: {} for mode in MODES}
    for source in sources:
        rows = (as_sql(key, v, f"2024-01-0{day}") for key, (v, day) in source.items())
        raw(site, "id int, v int, changed timestamp", *rows)
        site.project.snapshot()
        for mode in MODES:
            advance(expected[mode], source, mode, has_changed)
    for mode in MODES:
        found, ends = {}, {}
        rows = site.sql(f"select * from by_{mode} order by dbt_valid_from, dbt_valid_to")
        for key, v, changed, _, _, start, end, *deleted in rows:
            state = "closed" if end else "deleted" if deleted == ["True"] else "open"
            found.setdefault(key, []).append([v, changed.day, state])
            assert ends.get(key, start) <= start <= (end or start)
            ends[key] = end
        assert found == expected[mode]
        assert len({row[3] for row in rows}) == len(rows)


def test_one_sequence_of_each_on_bigquery(bigquery):
    """Each example takes the emulator several seconds."""
    site, a, b = respelling(bigquery), (None, ""), (0, None)
    batches = [[(a, 0), (b, None)], [(a, 1), (a, None)], [((None, None), 1), (b, 0)]]
    test_keyed_strategies.hypothesis.inner_test(site, batches)
    sources = [{None: (0, 2), 1: (0, 2)}, {None: (1, 1)}, {None: (None, 3), 1: (0, 1)}]
    strategy = {"strategy": "timestamp", "updated_at": "changed"}
    test_snapshots.hypothesis.inner_test(site, strategy, lambda old, new: new[1] > old[1], sources)
