"""No cell destroys newer work: each row of docs/reference/cells.md#saving, in real kernels."""

import re

import pytest

from tests.support.kernel import Kernel


def cell(number, options="", name="m"):
    return f"%%model {name} {options}\nselect {number} as n"


def held(site, name="m"):
    return int((site.root / f"models/{name}.sql").read_text().split()[1])


def offered_hash(output):
    return re.search(r"--overwrite (\w+)", output.text)[1]


def test_an_absent_file_is_created_as_typed(kernel, duck):
    body = "{# né #}\n\tselect  {{ 1 }} as n, '$x {y}' as s  \n-- the end\n"
    assert "Created models/a/b/m.sql." in kernel.run(f"%%model a/b/m\n{body}").text
    assert (duck.root / "models/a/b/m.sql").read_bytes() == body.encode()


def test_a_file_that_is_the_same_as_the_cell_is_not_touched(kernel, duck):
    duck.write({"models/m.sql": b"select 1 as n\r\n\r\n"})
    path = duck.root / "models/m.sql"
    before = path.stat()
    assert "is unchanged" in kernel.run(cell(1)).text
    assert (path.stat().st_mtime_ns, path.stat().st_ino) == (before.st_mtime_ns, before.st_ino)


def test_a_file_as_this_kernel_saved_it_is_replaced_with_a_diff(kernel, duck):
    kernel.run(cell(1))
    assert "-select 1 as n\n+select 2 as n" in kernel.run(cell(2)).text


def test_a_look_at_a_newer_file_does_not_let_an_old_cell_replace_it(kernel, duck):
    kernel.run(cell(100))
    duck.models(m="select 250 as n")
    kernel.run("%model m")
    output = kernel.run(cell(100))
    assert "is newer" in output.text and held(duck) == 250
    kernel.run(back := cell(100, f"--overwrite {offered_hash(output)}"))
    assert held(duck) == 100
    duck.models(m="select 250 as n")  # the code has been used, so it does not fit again
    assert offered_hash(kernel.run(back)) != offered_hash(output)
    assert held(duck) == 250


def test_an_old_cell_that_no_longer_runs_says_so_and_goes_on(kernel, duck):
    kernel.run(cell(1, name="parent"))
    kernel.run(old := "%%model m --build\nselect n from {{ ref('parent') }}")
    duck.models(parent="select 1 as k", m="select k from {{ ref('parent') }}")
    text = kernel.run(old).text
    for part in ("is newer", "-select k", "--build was skipped", "no longer runs"):
        assert part in text
    assert text.index("%model m") < text.index("--overwrite")
    assert "`rows` was not set" in kernel.fail(old.replace("--build", "-o rows")).error


def test_a_name_that_is_taken_in_another_folder_is_refused(kernel, duck):
    kernel.run(first := cell(1, name="staging/m"))
    assert "%dbt mv m marts/" in kernel.fail(cell(2, name="marts/m")).error
    kernel.run("%%dbt -o q\nselect 1 as n")
    kernel.run("%dbt promote q --to staging")
    kernel.run("%%dbt -o q\nselect 2 as n")
    assert "%dbt mv q marts/" in kernel.fail("%dbt promote q --to marts").error
    assert held(duck, "staging/m") == held(duck, "staging/q") == 1
    kernel.run("%dbt mv m marts/")
    kernel.run(cell(2, name="marts/m"))
    kernel.run(first)
    assert held(duck, "marts/m") == 2 and not (duck.root / "models/staging/m.sql").exists()


def test_a_load_replaces_only_a_cell_that_holds_nothing_else(kernel, duck):
    duck.models(m="select 1 as n")
    for code, replaces in (
        ("%model m\n", True),
        ("x = 1\n%model m", False),
        ("%model m\n# why", False),
    ):
        reply = kernel._client.execute_interactive(code, timeout=60, output_hook=lambda _: None)
        assert [payload["replace"] for payload in reply["content"]["payload"]] == [replaces]


def test_run_all_passes_over_an_undo_that_was_done(duck):
    cells = [cell(1), cell(2), "%dbt undo m"]
    with Kernel(duck.root) as kernel:
        for _ in range(2):
            for code in cells:
                kernel.run(code)
            assert held(duck) == 1
        duck.models(m="select 7 as n")
        kernel.restart()
        shown = [kernel.run(code) for code in cells]
        assert held(duck) == 7 and "changed elsewhere" in shown[-1].text
        undone = kernel.run(f"%dbt undo m --overwrite {offered_hash(shown[-1])}")
        assert held(duck) == 1
        redo = re.search("%model m --version .*", undone.text)[0]
        assert kernel.run(redo).next_input == "%%model m\nselect 7 as n"


def test_opening_the_project_again_disarms_an_undo_above_the_saves(kernel, duck):
    kernel.run(cell(1))
    kernel.run(cell(2))
    kernel.run(f"%dbt use '{duck.root}'")
    assert "nothing was undone" in kernel.run("%dbt undo m").text and held(duck) == 2


def test_a_promotion_can_be_made_again_after_its_undo(kernel, duck):
    for code in ("%%dbt -o m\nselect 1 as n", "%dbt promote m", "%dbt undo m", "%dbt promote m"):
        kernel.run(code)
    assert held(duck) == 1


def test_a_file_as_this_kernel_loaded_it_is_replaced(kernel, duck):
    duck.write({"models/deep/m.sql": "select 1 as n\n"})
    before = (duck.root / "models/deep/m.sql").stat().st_mtime_ns
    assert kernel.run("%model m").next_input == "%%model m\nselect 1 as n"
    assert (duck.root / "models/deep/m.sql").stat().st_mtime_ns == before
    assert "Saved models/deep/m.sql" in kernel.run(cell(2)).text
    assert held(duck, "deep/m") == 2


def test_an_earlier_version_is_only_a_draft(kernel, duck):
    kernel.run(cell(1))
    duck.models(m="select 2 as n")
    output = kernel.run(cell(1, "--build -o rows"))
    assert "earlier version" in output.text and "draft" in output.text
    assert kernel.value("rows.n.tolist()") == [1]
    assert (held(duck), duck.relations()) == (2, {})
    kernel.run(cell(1, f"--overwrite {offered_hash(output)}"))
    assert held(duck) == 1


def test_a_file_that_was_never_loaded_is_kept(kernel, duck):
    duck.models(m="select 1 as n")
    error = kernel.fail(cell(2)).error
    assert "never loaded" in error and "%model m" in error and "+select 2 as n" in error
    assert held(duck) == 1


def test_a_file_changed_elsewhere_is_kept_and_overwrite_works_once(kernel, duck):
    kernel.run(cell(1))
    duck.models(m="select 2 as n")
    refused = kernel.fail(cell(3))
    assert "changed elsewhere" in refused.error and held(duck) == 2
    overwrite = f"--overwrite {offered_hash(refused)}"
    kernel.run(cell(3, overwrite))
    assert held(duck) == 3
    duck.models(m="select 4 as n")
    kernel.fail(cell(5, overwrite))
    assert held(duck) == 4


def test_two_kernels_and_a_restart(kernel, duck):
    kernel.run(cell(1))
    with Kernel(duck.root) as other:
        assert "+select 2 as n" in other.run(cell(2)).text  # as an earlier kernel saved it
        assert "changed elsewhere" in kernel.fail(cell(3)).error
        assert "earlier version" in kernel.run(cell(1)).text
        duck.models(loaded="select 1 as n", edited="select 1 as n")
        other.run("%model loaded")
        other.run("%model edited")
        duck.models(edited="select 7 as n")

        other.restart()
        assert "earlier version" in other.run(cell(1)).text
        assert held(duck) == 2
        other.run(cell(4))
        other.run(cell(5, name="loaded"))
        other.fail(cell(6, name="edited"))
    assert [held(duck, name) for name in ("m", "loaded", "edited")] == [4, 5, 7]


def test_line_ends_byte_order_mark_and_mode_are_kept(kernel, duck):
    duck.write({"models/m.sql": b"\xef\xbb\xbfselect\r\n1 as n\r\n"})
    path = duck.root / "models/m.sql"
    path.chmod(0o640)
    kernel.run(kernel.run("%model m").next_input.replace("1", "2"))
    assert path.read_bytes() == b"\xef\xbb\xbfselect\r\n2 as n\r\n"
    assert path.stat().st_mode & 0o777 == 0o640


def test_sql_that_fails_and_drafts_never_reach_a_file(kernel, duck):
    kernel.run(cell(1))
    for name in ("m", "new"):
        for body in ("select {{ 1", "select nope", "select * from {{ ref('x') }}", "drop table t"):
            kernel.fail(f"%%model {name}\n{body}")
        assert "draft" in kernel.run(cell(2, "--draft", name)).text
    assert held(duck) == 1
    assert kernel.run("listed = %dbt ls") and kernel.value("list(listed.name)") == ["m"]


def test_undo_walks_back_through_the_versions(kernel, duck):
    duck.models(m="select 1 as n")
    kernel.run(cell(2, f"--overwrite {offered_hash(kernel.fail(cell(2)))}"))
    kernel.run(cell(3))
    for expected in (2, 1):
        kernel.run("%dbt undo m")
        assert held(duck) == expected
    assert "no earlier version" in kernel.fail("%dbt undo m").error


@pytest.mark.parametrize(
    ("above", "path", "text"),
    [
        ("", "models/m.sql", "select 'x\n   \ny' as n\n"),
        ("\n", "models/m.sql", "select '\n>>> x\n... y\nIn [1]: z\x0c' as n\n"),
        ("%%time\n", "seeds/m.csv", "a\tb\n1\t2\n\t\n3\t\n"),
    ],
)
def test_a_cell_that_was_loaded_and_not_edited_changes_nothing(kernel, duck, above, path, text):
    duck.write({path: text.encode()})
    assert "unchanged" in kernel.run(above + kernel.run("%model m").next_input).text
    assert (duck.root / path).read_bytes() == text.encode()


def test_a_terminal_still_waits_for_the_rest_of_a_cell(kernel):
    asked = "get_ipython().check_complete('%%model m\\nselect 1')[0]"
    assert kernel.value(asked) == "incomplete"
