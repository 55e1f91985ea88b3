"""The widgets in a real JupyterLab: how soon a large graph is usable, and what they add to a build.

The browser runs on the same machine and draws without a GPU, so its work counts too.
"""

import statistics

from playwright.sync_api import expect

from benchmarks.bench import duration, heading, row, seconds
from tests.support.browser import Notebook, chromium, jupyter_lab, watched_page


def time_graph(notebook):
    """From running the cell until the graph lights up under the pointer."""

    def use():
        graph = notebook.start("%dbt dag")
        graph.locator(".box").first.hover()
        graph.locator(".box.traced").wait_for()

    taken = seconds(use)
    assert notebook.finish()
    notebook.clear()
    return taken


def time_build(notebook, options):
    # The artifacts are written in the background, and would be timed with the next build.
    output = notebook.start(f"_ = %dbt build --no-write-json {options}")
    taken = seconds(notebook.finish)
    expect(output.locator(".sm-live")).to_have_count(0 if options else 1)
    notebook.clear()
    return taken


def run(bench):
    repeats = range(bench.options.repeats)
    with chromium() as browser, jupyter_lab(bench.folder) as address:
        page, faults = watched_page(browser)
        page.set_default_timeout(0)
        notebook = Notebook(page, bench.folder, address)
        notebook.run("%load_ext sqlmagic_models")
        heading("Work", "Measured")
        for models in (2000, 200):
            notebook.run(f"%dbt use '{bench.project(models)}'")
            first = time_graph(notebook)
            row(f"`%dbt dag` at {models:,} models, with a cold parse", duration(first))
            time_build(notebook, "--quiet")  # so that every timed build replaces its relations
            later = statistics.median(time_graph(notebook) for _ in repeats)
            row(f"`%dbt dag` at {models:,} models, parsed and built", duration(later))

            pairs = [(time_build(notebook, ""), time_build(notebook, "--quiet")) for _ in repeats]
            shown, quiet = map(statistics.median, zip(*pairs, strict=True))
            row(
                f"`%dbt build` of {models:,} models, with the widget ÷ with `--quiet`",
                f"{duration(shown)} ÷ {duration(quiet)} = {shown / quiet:.2f}",
            )
        assert not faults, faults
