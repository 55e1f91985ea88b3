"""Two commands that build the same nodes at once neither duplicate nor lose rows."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sqlmagic_models import Project
from tests.execution.building.support import RAW, incremental, raw, snapshot
from tests.execution.faults import support

_NEW_ROWS = " {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
NAMES = ["appended", "merged", "history"]


def set_up(site, **config):
    raw(site, "id int")
    select = f"select id from {RAW}"
    site.models(
        appended=incremental(select + _NEW_ROWS, **config),
        merged=incremental(select, "merge", unique_key="id", **config),
    )
    site.write(snapshot(select, strategy="check", check_cols="all", **config))
    site.profile(threads=3)


def assert_holds(site, count):
    for name in NAMES:
        assert [row[0] for row in site.rows(name)] == list(range(1, count + 1))


def test_two_processes_on_postgres(postgres):
    set_up(postgres)
    for id in (1, 2):  # a first build, and a later one
        postgres.sql(f"insert into raw values ({id})")
        with closing(postgres.cluster.connect(postgres.database)) as gate:
            gate.cursor().execute("begin; lock table main.raw")
            processes = [support.start(postgres, "build") for _ in range(2)]
            waiting = support.sessions(postgres, "wait_event_type = 'Lock'")
            postgres.cluster.wait_until(f"{waiting} = {2 * len(NAMES)}", seconds=60)
        outputs = [process.communicate()[0] for process in processes]
        assert [process.returncode for process in processes] == [0, 0], outputs
        assert_holds(postgres, id)


def test_two_projects_in_one_process(site):
    """On DuckDB this is the only way, since its file admits one process at a time."""
    set_up(site, post_hook=f"select {support.sleeping(site, 0.3)}")
    with Project(site.root) as other, ThreadPoolExecutor(2) as pool:
        for id in (1, 2):
            site.sql(f"insert into raw values ({id})")
            list(pool.map(lambda project: project.build(), [site.project, other]))
            assert_holds(site, id)
