"""What a cell leaves in a notebook, and what its widgets hold, in a real kernel."""

import base64
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.kernel import Kernel
from tests.support.shop import MARKUP, write_shop

WIDGET = "application/vnd.jupyter.widget-view+json"


@pytest.fixture
def shop(kernel, duck):
    write_shop(duck)
    return kernel


@pytest.fixture
def watched(shop):
    shop.watched = True
    yield shop
    shop.run("%config DbtMagics.widgets = None")
    shop.watched = False


def messages(cell, kind):
    return [content for each, content in cell.others if each == kind]


def drawn_names(html):
    [encoded] = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    picture = ElementTree.fromstring(base64.b64decode(encoded))
    return {text.text for text in picture.iterfind(".//{*}text[@class='name']")}


def test_nbconvert_gets_one_still_output_and_python_gets_a_frame(shop):
    cell = shop.run("%dbt build --no-raise")
    [shown] = cell.displays
    assert set(shown) == {"text/plain", "text/html"} and not cell.printed
    assert not messages(cell, "comm_open") and "<script" not in cell.html
    assert drawn_names(cell.html) == {"rates", "stg_orders", "orders", "revenue"}
    lines = shown["text/plain"].splitlines()
    assert lines[0].startswith("FAIL    known_status") and "on dev (duckdb)" in lines[-1]
    assert shop.value("(type(_).__name__, len(_))") == ("DataFrame", 6)
    assert 'class="dataframe"' in shop.run("_").html


def test_a_frame_that_is_assigned_is_shown_only_when_asked_and_as_it_is_then(shop):
    shop.run("%dbt seed")
    cell = shop.run("rows = %dbt ref rates")
    assert "1 row" in cell.printed and not cell.displays
    assert "added" in shop.run("rows = %dbt ref rates\nrows['added'] = 1\nrows").html
    assert len(shop.run("results = %dbt seed").displays) == 1


def test_a_saved_model_shows_its_diff_types_sql_and_what_it_outdates(shop):
    shop.run("%dbt build --exclude-resource-type test\n%model stg_orders")
    sql = "select id, {{ euros('cents') }} as amount, null::date as paid from {{ source('app', 'raw_orders') }}"
    cell = shop.run(f"%%model stg_orders\n{sql}")
    [shown] = cell.displays
    assert "Saved models/staging/stg_orders.sql" in shown["text/plain"]
    assert "out of date downstream: orders, revenue." in shown["text/plain"]
    assert re.search(r"id +amount +paid\nint64 +float64 +date\n +0 +0.0 +NULL", cell.text)
    assert "<ins>+select id" in cell.html
    assert '"shop"."main"."raw_orders"' in cell.html.partition("Compiled SQL")[2]
    assert "out of date" not in shop.run(f"%%model stg_orders\n{sql}").text


def test_a_long_result_says_how_much_of_it_is_displayed(shop):
    cell = shop.run("%dbt query 'from range(250)'")
    assert cell.html.count("<tr>") == 101 and "first 100 of 250 rows" in cell.html
    assert shop.value("len(_)") == 250


@pytest.mark.parametrize("line", ["show orders", "docs orders", "compile orders", "run odd"])
def test_markup_stays_text(shop, duck, line):
    duck.models(odd=f"{{{{ log('{MARKUP}', info=true) }}}} select error('{MARKUP}') from nope")
    html = shop.execute(f"%dbt {line}").html
    assert "&lt;script&gt;" in html and not re.search("<script|<img src=x|<!--|<b>note", html)


def test_the_script_is_sent_once_and_old_widgets_are_released(watched):
    watched.run("%dbt build --no-raise\ngraph = %dbt dag")
    cell = watched.run("for _n in range(15):\n    %dbt run")
    opened = messages(cell, "comm_open")
    assert max(len(json.dumps(each)) for each in opened) < 3000
    watched.run("import gc\nfrom sqlmagic_models.frontends.notebook import widgets\ngc.collect()")
    runs = "sum(isinstance(each, widgets.RunWidget) for each in gc.get_objects())"
    assert watched.value(f"({runs}, graph.comm is not None)") == (11, True)
    assert len(messages(cell, "comm_close")) >= 2 * 4  # each with its layout
    emptied = messages(cell, "update_display_data")
    assert len(emptied) >= 4 and not any(WIDGET in each["data"] for each in emptied)


def test_with_widgets_off_a_run_still_updates_its_one_output(watched):
    assert any(WIDGET in shown for shown in watched.run("%dbt build --no-raise").displays)
    watched.run("%config DbtMagics.widgets = False")
    cell = watched.run("%dbt run")
    [first], last = cell.displays, messages(cell, "update_display_data")[-1]["data"]
    assert "WAITING" in first["text/plain"] and "3 success" in last["text/plain"]
    assert not messages(cell, "comm_open")
    assert "app.raw_orders" in drawn_names(watched.run("%dbt dag").html)


def test_a_run_of_one_model_is_one_line(watched):
    cell = watched.run("%dbt run stg_orders")
    html = messages(cell, "update_display_data")[-1]["data"]["text/html"]
    assert html.count('class="line"') == 1 and "<img" not in html and "dev (duckdb)" in html


def test_ipython_in_a_terminal_gets_lines(duck):
    write_shop(duck)
    typed = "%load_ext sqlmagic_models\n%dbt run stg_orders\nprint(type(_))\n%dbt dag +stg_orders\n"
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--no-banner"]
    shown = subprocess.check_output(command, input=typed, cwd=duck.root, text=True)
    assert "1 of 1 OK model stg_orders" in shown and "unique_id" not in shown
    assert "DataFrame'>" in shown and "stg_orders (view, done) <- source:app.raw_orders" in shown


@pytest.mark.parametrize(
    "code",
    [
        "%%time\n%dbt seed",
        "%time %dbt seed",
        "%dbt seed\n  # a comment",
        "%dbt seed; # a comment",
        "%%capture held\n%dbt seed",
    ],
)
def test_a_run_is_shown_once(shop, code):
    cell = shop.run(code)
    cell = shop.run("held.show()") if "capture" in code else cell
    assert cell.text.count("rates") == 1 and 'class="dataframe"' not in cell.html


@pytest.mark.parametrize("line", ["ref rates", "ls rates", "dag rates", "docs rates", "results"])
def test_what_is_asked_for_is_shown_from_a_loop_or_a_function(shop, line):
    shop.run("%dbt seed")
    looped = shop.run(f"for _n in range(2):\n    %dbt {line}")
    called = shop.run(f"def look():\n    %dbt {line}\nlook()")
    assert (len(looped.displays), len(called.displays)) == (2, 1)
    assert not shop.run(f"%dbt {line};").displays


def test_the_cell_that_loads_the_extension_shows_each_outcome_once(duck):
    write_shop(duck)
    lines = (
        "%load_ext sqlmagic_models\n%dbt seed\n%dbt ref rates\nkept = %dbt ls\n%dbt seed -s rates"
    )
    with Kernel(duck.root, load=False) as kernel:
        cell = kernel.run(lines)
        assert len(cell.displays) == 3 and 'class="dataframe"' not in cell.html
        kernel.run("%config InteractiveShell.ast_node_interactivity = 'all'")
        assert len(kernel.run("%dbt ref rates\n%dbt ref rates").displays) == 2


def test_values_are_spelt_as_in_sql(shop):
    cell = shop.run("%%dbt\nselect 0::decimal(18, 9) as zero, 0.1::float as narrow")
    assert cell.text.split()[-2:] == ["0.000000000", "0.1"]


def test_the_line_for_failing_rows_names_the_run_s_target(shop):
    cell = shop.run("%dbt build --no-raise --target dev")
    assert "rows = %dbt failures known_status --whole --target dev" in cell.html


def test_a_reload_or_a_target_of_none_keeps_what_was_opened(shop, duck):
    outputs = {"dev": duck.output, "prod": duck.output}
    duck.write({"profiles.yml": {"shop": {"target": "prod", "outputs": outputs}}})
    shop.run(f"%dbt use '{duck.root}' --target dev\n%reload_ext sqlmagic_models")
    assert "on dev" in shop.run("%dbt seed").text
    assert "on dev" in shop.run("chosen = None\n%dbt seed --target $chosen").text


def test_a_button_uses_the_vars_as_they_were_in_its_cell(watched, duck):
    duck.models(m="select {{ var('n') }} as n")
    watched.run("given = {'n': 1}\ngraph = %dbt dag m --vars $given\ngiven['n'] = 2")
    watched.run("graph.requests._answer({'ask': 'run', 'node': 'model.shop.m'})")
    assert duck.rows("m") == [(1,)]


def test_a_cell_s_compiled_sql_hides_a_secret(shop, duck):
    shop.run("%env DBT_ENV_SECRET_X=swordfish")
    try:
        cell = shop.run(
            "%%model m --vars '{key: swordfish}'\nselect length('{{ var(\"key\") }}') as n"
        )
    finally:
        shop.run("import os; del os.environ['DBT_ENV_SECRET_X']")
    assert "*****" in cell.html and "swordfish" not in cell.html
