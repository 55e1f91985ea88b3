"""A widget or an editor calls a service with a typed request, and no command line."""

from annotationlib import Format, get_annotations
from dataclasses import fields
from functools import partial

import pytest

from sqlmagic_models.commands import VERBS
from sqlmagic_models.core.run_options import RunOptions
from sqlmagic_models.frontends.views.outcome_values import ViewRenderer
from sqlmagic_models.services import build_nodes, project_status, save
from sqlmagic_models.services.runner import run_task
from sqlmagic_models.services.selection import Selection
from sqlmagic_models.services.task import Frontend

# Options that commands/ or the shell acts on, before or after the service.
NOT_FOR_SERVICES = {
    *("selectors", "project_dir", "output", "log_format", "log_level", "use_colors"),
    *("warn_error_options", "no_raise"),
}


def test_a_cell_is_saved_previewed_and_built(duck):
    def call(service, request, **options):
        frontend = Frontend(lambda _: None, ViewRenderer())
        bound = partial(service, request=request)
        return run_task(bound, duck.project._workspace, frontend, RunOptions(**options))

    cell = save.SaveRequest(name="m", text="select {{ var('n', 1) }} as n")
    assert call(save.save, cell, vars={"n": 2}).table.to_pylist() == [{"n": 2}]
    [row] = call(project_status.status, Selection()).rows
    assert (row.name, row.status) == ("m", "unbuilt")
    report = call(build_nodes.run, build_nodes.BuildRequest(select=["m"]), vars={"n": 3})
    assert [result.status for result in report.results] == ["success"]
    assert duck.rows("m") == [(3,)]


@pytest.mark.parametrize("name", VERBS)
def test_every_option_reaches_a_typed_field(name):
    """Fields are filled by name, so a misspelt one would silently keep its default."""
    verb = VERBS[name]
    request = get_annotations(verb.service, format=Format.FORWARDREF).get("request", RunOptions)
    typed = {field.name for kind in (request, RunOptions) for field in fields(kind)}
    declared = {parameter.name for parameter in verb.parameters if parameter.expose_value}
    assert declared - typed - NOT_FOR_SERVICES == set()
