"""The magics, in a real kernel."""

import subprocess
import sys
from pathlib import Path

import pytest

from sqlmagic_models.commands import VERBS
from tests.support.kernel import Kernel

HEAVY = ("pandas", "pyarrow", "numpy", "duckdb", "psycopg2", "networkx", "sqlglot", "agate")
HEAVY += ("ipywidgets", "google.cloud.bigquery")


def test_from_no_project_to_a_built_one(tmp_path):
    with Kernel(tmp_path) as kernel:
        kernel.run("import sys")
        assert kernel.value(f"[name for name in {HEAVY} if name in sys.modules]") == []
        kernel.run("%%dbt --write\ncreate table t as select 1 as n")
        assert "on memory (duckdb)" in kernel.run("%%dbt -o rows\nfrom t").text
        assert kernel.value("rows.n.tolist()") == [1]
        assert "%dbt init" in kernel.fail("%%model m\nselect 1").error
        assert list(tmp_path.iterdir()) == []

        assert "Made" in kernel.run("%dbt init wiki").text
        kernel.run("%%model m --build\nselect 2 as n")
        assert "Opened" in kernel.run("project = %dbt init wiki").text
        assert kernel.value("project.ref('m').n.tolist()") == [2]
        assert kernel.value("__import__('os').getcwd()") == str(tmp_path)


def test_help_on_every_verb_and_cell(kernel):
    listing = kernel.run("%dbt --help").text
    assert "%%model" in listing
    for name in (name for name, verb in VERBS.items() if not verb.takes_cell):
        assert f"  {name} " in listing
        assert f"Usage: %dbt {name} " in kernel.run(f"%dbt {name} --help").text
    assert "--draft" in kernel.run("%model --help").text
    assert "--write" in kernel.run("%%dbt --help\n.").text
    assert "--overwrite" in kernel.run("%%dbt seed --help\n.").text


def test_dollar_words_pass_python_values_and_nothing_else_is_expanded(kernel, duck):
    duck.models(a="select '{{ var('word', '') }}' as word", b="select 1", c="select 1")
    kernel.run("""params, names, word = {'word': 'x "y"'}, ['a', 'b'], 'python'""")
    kernel.run("shown = %dbt show a --vars $params")
    assert kernel.value("shown.word[0]") == 'x "y"'
    kernel.run("shown = %dbt show a --vars '{word: $word}'  # a comment")
    assert kernel.value("shown.word[0]") == "$word"
    kernel.run("listed = %dbt ls $names")
    assert kernel.value("list(listed.name)") == ["a", "b"]
    kernel.run("def pick(names):\n    found = %dbt ls $names\n    return list(found.name)")
    kernel.run("picked = pick('c')")
    assert kernel.value("picked") == ["c"]
    assert "`absent` is not defined" in kernel.fail("%dbt run $absent").error


@pytest.mark.parametrize("nothing", ["[]", "None", "''", "__import__('pandas').Series([])"])
def test_an_empty_selection_does_not_run_everything(kernel, duck, nothing):
    duck.models(a="select 1")
    kernel.run(f"nothing = {nothing}")
    for line in ("%dbt run $nothing", "%dbt run -s $nothing"):
        assert "selection is empty" in kernel.fail(line).error
    assert duck.relations() == {}


def test_out_binds_all_rows_and_the_preview_says_that_it_is_one(kernel):
    output = kernel.run("%%model m -o everything\nfrom range(250)")
    assert "the first 100 of 250 rows, on dev (duckdb)" in output.text
    assert kernel.value("(len(everything), len(_), type(everything).__name__)") == (
        250,
        100,
        "DataFrame",
    )


def test_a_scratch_query_reads_frames_and_a_model_is_told_how_to(shared_kernel, site):
    kernel = shared_kernel
    kernel.run(f"%dbt use '{site.root}'")
    kernel.run("import pandas as pd\nSales = pd.DataFrame({'n': [2**60 + 1, 1], 's': ['a', None]})")
    kernel.run("%%dbt -o total\nselect sum(n) as n, count(s) as s from Sales")
    assert kernel.value("(int(total.n[0]), int(total.s[0]))") == (2**60 + 2, 1)
    assert site.relations() == {}

    model = "%%model m\nselect * from Sales"
    error = kernel.fail(model).error
    assert "'Sales' is a DataFrame" in error
    assert not (site.root / "models/m.sql").exists()
    kernel.run(error.split("`")[1])
    assert "2 rows" in kernel.run(model.replace("Sales", "{{ ref('Sales') }}")).text


def test_a_cte_named_like_a_frame_is_not_blamed_on_it(kernel):
    kernel.run("import pandas as pd\norders = pd.DataFrame({'n': [1]})")
    error = kernel.fail("%%model m\nwith orders as (select 1 as n) select orders.x from orders")
    assert "DataFrame" not in error.error and '"x"' in error.error


def test_a_failed_test_shows_its_results_and_then_raises(kernel, duck):
    kernel.run("%%dbt seed raw --build\nid,kind\n1,a\n1,b\n2,")
    kernel.run("%%dbt macro twice\n{% macro twice(x) %}2 * {{ x }}{% endmacro %}")
    model = "%%model shop/m --build\nselect {{ twice('id') }} as id, kind from {{ ref('raw') }}"
    kernel.run(model)
    kernel.run(
        "%%dbt yaml shop/schema.yml\n"
        "models: [{name: m, columns: [{name: id, data_tests: [unique, not_null]}]}]"
    )
    kernel.run("%%dbt test has_kind\nselect * from {{ ref('m') }} where kind is null")
    for failing in ("%dbt test shop", model):
        output = kernel.fail(failing)
        assert "has_kind" in output.html and "%dbt failures" in output.error
    kernel.run("last = %dbt results\nquiet = %dbt test shop --no-raise\nbad = %dbt failures m")
    assert kernel.value("sorted(last.status)") == ["fail", "fail", "pass", "success"]
    assert kernel.value("sorted(quiet.status)") == ["fail", "fail", "pass"]
    assert sorted(kernel.value("bad.fillna('').values.tolist()")) == [
        ["has_kind", 4, ""],
        ["unique_m_id", 2, "a"],
        ["unique_m_id", 2, "b"],
    ]


def test_compile_is_highlighted_and_markup_stays_text(kernel, duck):
    duck.models(m="select '<script>' as \"<b>\"")
    for line in ("%dbt compile m", "%dbt show m"):
        html = kernel.run(line).html
        assert "&lt;script&gt;" in html and "<script>" not in html and "&lt;b&gt;" in html
    kernel.run("sql = %dbt compile m")
    assert kernel.value("isinstance(sql, str) and sql") == "select '<script>' as \"<b>\""


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("%%model m\n\nselect 1,\n{{ 1 + }}", ["Invalid Jinja", "this cell, line 4: {{ 1 + }}"]),
        ("%%model m\nselect\n{{ nope() }}", ["'nope' is undefined", "this cell, line 3"]),
        ("%%model m\nselect *\nfrom {{ ref('order') }}", ["line 3", "Did you mean 'orders'?"]),
        ("%%model orders\nfrom {{ ref('child') }}", ["orders -> child -> orders"]),
        ("%%model m\n{% set x = 1 %}\nselect id,\nnope\nfrom {{ ref('child') }}", ["line 4: nope"]),
        ("%%model m\nfrom {{ ref('broken') }}", ["models/broken.sql, line 2: nope", "this cell"]),
        ("%%model m\n---\ndescription: x\n---\nselect\nnope", ["this cell, line 6: nope"]),
        ("%%model m\n---\ndescription: x\na: b: c\n---\nselect 1", ["YAML", "this cell, line 4"]),
        ("%%model m\n---\nmeta: {}\ncolumns: x\n---\nselect 1", ["a list", "this cell, line 4"]),
        ("%%model m\n---\ndescription: x\nselect 1", ["never ends", "this cell, line 2"]),
        ("%%model m\n---\n  data_tests: [nope]\n---\nselect 1", ["'nope'", "this cell, line 3"]),
        ("%%model m\nselect 1; select 2", ["one query"]),
        ("%%model\nselect 1", ["Expected [FOLDER/]NAME"]),
        ("%%dbt\nselect 1;\nselect\nnope", ["this cell, line 4: nope"]),
        ("%%dbt -o 1x\nselect 1", ["name of a Python variable"]),
        ("%%dbt yaml schema\nmodels:\n\t- name: x", ["tab", "this cell, line 3"]),
        ("%%dbt seed s\na,b\n1,2\n1,2,3", ["this cell, line 4"]),
        ("%%dbt marco m\nx", ["Did you mean 'macro'?"]),
        ("%%dbt run\nx", ["%dbt run"]),
        ("%dbt run ordrs", ["Did you mean 'orders'?"]),
        ("%dbt biuld", ["Did you mean 'build'?"]),
        ("%dbt run --ful-refresh", ["Did you mean '--full-refresh'"]),
        ("%dbt ref child", ["not been built", "%dbt build +child"]),
        ("%dbt run --vars '{a: 1}", ["quote is never closed"]),
    ],
)
def test_an_error_is_a_few_lines_that_point_at_the_fault(kernel, duck, cell, expected):
    duck.models(orders="select 1 as id", child="from {{ ref('orders') }}", broken="select\nnope")
    kernel.run("%model orders")
    error = kernel.fail(cell).error
    assert all(part in error for part in expected), error
    assert error.startswith("SqlmagicError: ") and len(error.splitlines()) <= 5
    assert "Traceback" not in error and ".py" not in error


def test_the_database_file_is_free_between_cells(kernel, duck):
    built = "%%model m --build\nselect 1 as n"
    for cell in (built, "%%dbt\nselect nope", "%%model .\nfails before any query", "%dbt ref m"):
        kernel.execute(cell)
        assert duck.rows("m") == [(1,)]


def test_a_process_that_holds_the_file_is_named_and_sql_is_saved_unchecked(kernel, duck):
    hold = "import duckdb; held = duckdb.connect('shop.duckdb'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], cwd=duck.root, **pipes) as holder:
        holder.stdout.readline()
        assert f"PID {holder.pid}" in kernel.fail("%%dbt\nselect 1").error
        assert "unchecked" in kernel.run("%%model m\nselect 1 as n").text
        assert "`rows` was not set" in kernel.fail("%%model m -o rows\nselect 2 as n").error
        kernel.fail("%%model m\nselect {{ nope() }}")
        holder.communicate(b"\n")
    kernel.run("rows = %dbt show m")
    assert kernel.value("rows.n.tolist()") == [2]


def test_paths_start_at_the_project_and_scratch_queries_also_look_beside(kernel, duck):
    duck.write({"both.csv": "n\n1\n"})
    for name in ("both.csv", "beside.csv"):
        Path(kernel.folder, name).write_text("n\n2\n")
    kernel.run("%%model m --build -o a\nfrom 'both.csv'")
    kernel.run("%%dbt -o b\nfrom 'both.csv'")
    kernel.run("%%dbt -o c\nfrom 'beside.csv'")
    assert kernel.value("[int(frame.n[0]) for frame in (a, b, c)]") == [1, 1, 2]
    kernel.fail("%%model other\nfrom 'beside.csv'")
    assert not Path(kernel.folder, "shop.duckdb").exists()


def test_a_cell_does_not_wait_for_the_manifest(kernel, duck):
    duck.models(m="select 1")
    kernel.run(f"project = %dbt use '{duck.root}'\n%dbt ls")  # the first waits for the stored cache
    kernel.run(
        "import threading\ngate = threading.Event()\n"
        "project._workspace.write_later('gate', lambda: gate.wait(60))"
    )
    kernel.run("%dbt run")
    assert not (duck.root / "target/manifest.json").exists()
    kernel.run("gate.set(); project.close()")
    assert (duck.root / "target/manifest.json").exists()


def test_an_interrupted_preview_saves_nothing_and_the_next_cell_works(kernel, duck):
    slow = "{{ print('go') if execute }} select sum(hash(range)) from range(1e13::bigint)"
    request = kernel.start(f"%%model m\n{slow}")
    kernel.wait_for("go")
    kernel.interrupt()
    assert kernel.finish(request).error.startswith("Interrupted.")
    assert not (duck.root / "models/m.sql").exists()
    assert "1 row" in kernel.run("%%model m\nselect 1").text
