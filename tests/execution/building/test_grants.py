import pytest

from tests.execution.building.support import configured, failure


@pytest.fixture
def roles(postgres):
    names = [f"{name}_{postgres.database}" for name in ("ann", "bob")]
    postgres.sql(";".join(f"create role {n}; grant all on schema main to {n}" for n in names))
    return names


def build(site, kind, grants):
    site.models(m=configured("select 1 as a, 2 as b", materialized=kind, grants=grants))
    site.project.run()


def may_read(site, role, column="a"):
    return site.sql(f"select has_column_privilege('{role}', 'm', '{column}', 'select')")[0][0]


@pytest.mark.parametrize("kind", ["view", "table", "incremental", "materialized_view"])
def test_the_config_is_the_whole_truth(postgres, roles, kind):
    ann, bob = roles
    build(postgres, kind, {"select": [ann.upper(), bob]})
    assert [may_read(postgres, role) for role in roles] == [True, True]
    build(postgres, kind, {"select": [bob]})
    assert [may_read(postgres, role) for role in roles] == [False, True]
    build(postgres, kind, {"select": []})
    assert not may_read(postgres, bob)


def test_grants_on_columns_are_revoked_too(postgres, roles):
    for granted, other in ("ab", "ba"):
        build(postgres, "incremental", {f"select ({granted})": roles[:1]})
        assert may_read(postgres, roles[0], granted)
        assert not may_read(postgres, roles[0], other)


@pytest.mark.parametrize("kind", ["table", "incremental"])
def test_only_the_owner_of_a_view_keeps_a_revoked_right(postgres, roles, kind, caplog):
    ann, bob = roles
    build(postgres, kind, {"select": ["public"]})
    postgres.sql(f"set role {ann}; create view hers as select a from m")
    for _ in range(2):
        build(postgres, kind, {"select": []})
        assert postgres.sql(f"set role {ann}; select distinct a from hers") == [(1,)]
        assert not may_read(postgres, bob)
    assert f'"{ann}" is not in the grants of m' in caplog.text


def test_default_privileges_stay_on_a_new_table(postgres, roles):
    ann, bob = roles
    postgres.sql(f"alter default privileges in schema main grant select on tables to {ann}")
    build(postgres, "table", {"select": [bob]})
    assert may_read(postgres, ann)


def test_an_unknown_role_undoes_the_build(postgres):
    assert "nobody_here" in failure(build, postgres, "table", {"select": ["nobody_here"]})
    assert postgres.relations() == {}


def test_duckdb_says_that_it_has_no_grants(duck, caplog):
    build(duck, "table", {"select": ["ann"]})
    assert "m has grants, which this warehouse lacks" in caplog.text
