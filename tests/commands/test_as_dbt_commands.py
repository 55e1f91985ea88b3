"""Each verb, cell and button renders a node as the dbt command that it stands for."""

import datetime
import json
import re
from types import SimpleNamespace

import pytest

from sqlmagic_models import Project, SqlmagicError
from sqlmagic_models.frontends.cli import main
from sqlmagic_models.frontends.notebook.widget_requests import Requests
from tests.support.kernel import Kernel

TABLE = "{{ config(materialized='table') }}"
GUARDED = "select {% if flags.WHICH in ('run', 'build') %} 1 {% else %} 0 {% endif %} as n"
SEEN = (
    "select '{{ flags.WHICH }} {{ invocation_args_dict.which }} {{ flags.FULL_REFRESH }}"
    " {{ flags.EMPTY }} {{ invocation_args_dict.select | join }}"
    " {{ model.unique_id in selected_resources }}' as seen"
)


def buttons(project):
    """Presses a button of the widget that the project's last command would have made."""
    widget = SimpleNamespace(selector="", paint=lambda _: None, redraw=lambda _: None)
    requests = Requests(SimpleNamespace(kernel=None), project._workspace, {}, "", widget)
    return lambda ask, node: str(requests._answer({"ask": ask, "node": node})["answer"])


def test_a_cell_a_preview_and_a_button_give_the_rows_of_a_build(duck):
    project, built = duck.project, "build build False False m True"
    assert project.model("m", TABLE + SEEN, build=True)["seen"].tolist() == [built]
    assert duck.rows("m") == [(built,)]
    assert project.show("m")["seen"].tolist() == [built]
    assert project.diff("m").empty
    press = buttons(project)
    duck.sql("drop table m")
    press("run", "model.shop.m")
    assert duck.rows("m") == [(built,)]
    project.build("m")
    assert duck.rows("m") == [(built,)]
    assert "compile compile" in project.compile("m")
    assert "compile compile" in press("Code", "model.shop.m")


def test_parents_that_are_inlined_or_built_for_a_preview_do_too(site):
    site.models(a=TABLE + GUARDED)
    query = "select n from {{ ref('a') }}"
    assert site.project.query(query, out="promoted")["n"].tolist() == [1]
    assert site.project.describe("a")["max"].tolist() == ["1"]
    site.project.dag()
    assert re.search(r">1<", buttons(site.project)("Rows", "model.shop.a"))
    site.project.query("{{ adapter.get_columns_in_relation(ref('a')) and '' }} select 1")
    assert site.rows("a") == [(1,)]
    site.sql("drop table a")
    site.project.promote("promoted")
    assert site.rows("promoted") == [(1,)]


@pytest.mark.parametrize("verb", ["run", "build"])
def test_what_was_just_built_is_current_and_has_no_diff(duck, verb, caplog):
    duck.models(
        a="{{ config(materialized='table' if flags.WHICH in ('run', 'build') else 'view') }}"
        + GUARDED,
        b=TABLE + "select '{{ flags.WHICH }} {{ var(flags.WHICH, 0) }}' as v from {{ ref('a') }}",
    )
    getattr(duck.project, verb)()
    assert duck.project.status().empty
    assert duck.project.diff("a").empty and duck.project.diff("b").empty
    assert duck.project.ref("b")["v"].tolist() == [f"{verb} 0"]
    assert "has changed" not in caplog.text
    assert "out of date" not in duck.project.dag().text


def test_the_diff_of_an_incremental_model_is_that_of_a_full_refresh(duck):
    duck.models(m="{{ config(materialized='incremental') }} select {{ flags.FULL_REFRESH }} as f")
    duck.project.run(full_refresh=True)
    assert duck.project.diff("m").empty


def test_a_cell_s_build_can_be_retried(duck):
    duck.write({"tests/t.sql": "from {{ ref('m') }} where n = 1"})
    with pytest.raises(SqlmagicError):
        duck.project.model("m", "select 1 as n", build=True)
    duck.write({"tests/t.sql": "from {{ ref('m') }} where n = 2"})
    assert duck.project.retry()["status"].tolist() == ["pass"]


@pytest.fixture
def numbers(duck):
    """The test `small` fails for each number up to the var `most`, on two targets."""
    outputs = {name: {"type": "duckdb", "path": f"{name}.duckdb"} for name in ("dev", "prod")}
    duck.write({"profiles.yml": {"shop": {"target": "dev", "outputs": outputs}}})
    duck.models(m=TABLE + "select range + 1 as n, '{{ target.name }}' as place from range(20)")
    duck.write({"tests/small.sql": "from {{ ref('m') }} where n <= {{ var('most', 0) }}"})
    for target in outputs:
        duck.project.run(target=target)
    return duck


def in_shell(site, capsys, *words):
    capsys.readouterr()
    assert main([*words, "--project-dir", str(site.root), "--output", "json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_failures_are_those_of_the_last_run_of_the_test(numbers, capsys):
    project = numbers.project
    results = project.test(vars={"most": 11}, target="prod", no_raise=True)
    assert results["failures"].tolist() == [11]
    project.run()
    for name in ("m", "small", "path:tests/small.sql"):
        assert project.failures(name)["place"].tolist() == ["prod"] * 11
        assert [row["place"] for row in in_shell(numbers, capsys, "failures", name)] == [
            "prod"
        ] * 11
    assert len(project.failures("m", vars={"most": 2})) == 2
    assert project.failures("m", target="dev").empty
    project.test()
    assert project.failures("m").empty
    assert len(in_shell(numbers, capsys, "failures", "m", "--target", "prod")) == 11


def test_each_open_project_keeps_to_its_own_runs(numbers):
    with Project(numbers.root, "prod", vars={"most": 3}) as prod:
        numbers.project.test(vars={"most": 11}, no_raise=True)
        assert len(prod.failures("m")) == 3
        prod.test(no_raise=True)
        assert numbers.project.failures("m")["place"].tolist() == ["dev"] * 11


def test_failures_see_the_command_and_exact_vars_of_the_run(duck, capsys):
    test = """{{ config(enabled=var('day', false) is not false) }}
        select '{{ flags.WHICH }}' as which, {{ var('day').year if execute else 0 }} as year"""
    duck.write({"tests/t.sql": test})
    duck.project.build(vars={"day": datetime.date(2024, 3, 1)}, no_raise=True)
    assert duck.project.failures("t").values.tolist() == [["build", 2024]]
    assert in_shell(duck, capsys, "failures", "t") == [{"which": "build", "year": 2024}]


def test_failures_defer_as_the_run_did(numbers):
    numbers.project.compile(target="prod", target_path="prod")
    deferring = {"state": "prod", "defer": True, "favor_state": True, "vars": {"most": 1}}
    numbers.profile(path="dev.duckdb", attach=[{"path": "prod.duckdb"}])
    numbers.project.test(**deferring, no_raise=True)
    assert numbers.project.failures("small")["place"].tolist() == ["prod"]
    numbers.project.build(**deferring, no_raise=True)
    assert numbers.project.failures("small")["place"].tolist() == ["dev"]


def test_a_secret_var_is_not_kept_on_disk(numbers, monkeypatch, capsys):
    monkeypatch.setenv("DBT_ENV_SECRET_KEY", "hunter2hunter2")
    numbers.project.test(vars={"most": 2, "key": "hunter2hunter2"}, no_raise=True)
    assert len(numbers.project.failures("m")) == 2
    assert "hunter2" not in (numbers.root / ".sqlmagic/results/tested.json").read_text()
    assert main(["failures", "m", "--project-dir", str(numbers.root)]) == 2
    assert "Give it again with --vars" in capsys.readouterr().err


def test_a_card_opens_onto_the_rows_of_its_own_run(numbers):
    project = numbers.project
    project.dag()
    graph = buttons(project)
    project.test(vars={"most": 11}, no_raise=True)
    project.retry(no_raise=True)
    card = buttons(project)
    project.test(vars={"most": 4}, no_raise=True)
    assert "11 rows" in card("failing", "test.shop.small")
    assert "4 rows" in graph("failing", "test.shop.small")


def test_failures_follow_a_run_through_a_restart(numbers):
    with Kernel(numbers.root) as kernel:
        kernel.run("%dbt test --vars '{most: 11}' --no-raise")
        kernel.restart()
        said = kernel.run("%load_ext sqlmagic_models\nbad = %dbt failures m").text
        assert "With the vars of its last run: most." in said
        assert kernel.value("len(bad)") == 11
