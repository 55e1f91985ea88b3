"""What a macro that `run-operation` calls leaves in the warehouse."""

import pytest

from tests.execution.building.support import FAILING, failure, without_bigquery

pytestmark = without_bigquery
DELETE, INSERT = "delete from main.t", "insert into main.t values (2)"


def statement(sql):
    return f"{{% call statement() %}}{sql}{{% endcall %}}"


def query(sql):
    return f"{{% do run_query({sql!r}) %}}"


def define(site, *steps):
    site.sql("create table t as select 1 as id")
    site.write({"macros/work.sql": f"{{% macro work() %}}{''.join(steps)}{{% endmacro %}}"})


@pytest.mark.parametrize(
    ("steps", "left"),
    [
        ([statement(DELETE)], [(1,)]),
        ([statement(DELETE), query(INSERT)], [(1,)]),
        ([statement(f"begin; {DELETE}")], [(1,)]),
        ([statement(DELETE), "{% do adapter.commit() %}", statement(INSERT)], []),
        ([statement(f"{DELETE}; commit; {INSERT}")], []),
        ([query(DELETE)], []),
    ],
)
def test_an_error_undoes_what_was_not_committed(site, steps, left):
    define(site, *steps, statement(FAILING))
    assert "oops" in failure(site.project.run_operation, "work")
    assert site.rows("t") == left


@pytest.mark.parametrize(
    "steps",
    [
        [statement(DELETE), statement(INSERT)],
        [
            statement(DELETE),
            query("commit"),
            query("vacuum main.t"),
            query(INSERT),
            query("commit"),
        ],
        [query(DELETE), statement(INSERT), query("rollback"), statement(INSERT)],
        [
            query(f"begin; {DELETE}; {INSERT}"),
            "{% do adapter.get_relation(target.database, 'main', 'absent') %}",
            query("commit"),
        ],
    ],
)
def test_a_macro_that_succeeds_is_committed(site, steps):
    define(site, *steps)
    site.project.run_operation("work")
    assert site.rows("t") == [(2,)]


def test_a_begin_with_no_commit_is_undone_with_a_warning(site, caplog):
    define(site, query(f"begin; {DELETE}"))
    site.project.run_operation("work")
    assert site.rows("t") == [(1,)]
    assert "no `commit`" in caplog.text
