"""The project cache: a warm parse equals a cold one, and does only the work that an edit needs."""

import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from sqlmagic_models import SqlmagicError
from sqlmagic_models.core.memo import same
from sqlmagic_models.parsing import stored_cache
from sqlmagic_models.parsing.inputs import Inputs, Invocation
from sqlmagic_models.parsing.manifest import manifest
from sqlmagic_models.parsing.stored_cache import StoredCache
from sqlmagic_models.templating.template import Template

ENV = "SQLMAGIC_TEST_SCHEMA"
PROJECT = "name: shop\nprofile: shop\n"
MODELS = [
    "select 1",
    "select * from {{ ref('a') }}",
    "\n\nselect * from {{ ref('b') }}, {{ ref('s') }}",
    "select * from {{ source('raw', 't') }}",
    "{{ config(materialized='ephemeral', tags=[var('v', 'none') | string]) }} select 1",
    "{{ config(enabled=var('v', 0) is not sameas true) }} select 1",
    "{{ config(alias=pick()) }} select 1",
    "{{ config(alias=adapter.dispatch('x')()) }} select 1",
    f"{{{{ config(schema=env_var('{ENV}')) }}}} select 1",
    "{{ config(meta={'n': kit.tool() if kit is defined else target.name}) }} select 1",
    "{% if var('v', 0) %}{{ ref('c') }}{% endif %} {{ config(post_hook='{{ pick() }}') }}",
    "select {{ ref('a'",
]
MACROS = [
    "{% macro pick() %}one{% endmacro %}",
    "\n{% macro pick() %}{{ var('v', 'two') }}{% endmacro %}",
    "{% macro pick() %}{{ nothing.there() }}{% endmacro %}",
    "\n\n{% macro pick() %}{{ nothing.there() }}{% endmacro %}",
    "{% macro default__x() %}general{% endmacro %}",
    "{% macro duckdb__x() %}special{% endmacro %}",
    "{% macro generate_schema_name(c, n) %}s_{{ n.name }}{% endmacro %}",
    "{% test odd(model, column_name) %}{{ config(severity='warn') }}{{ model }}{% endtest %}",
    "{% macro default__get_where_subquery(r) %}{{ ref('c') }}{% endmacro %}",
    "{% macro pick() %}",
]
PROPERTIES = [
    "models: [{name: a, columns: [{name: id, data_tests: [unique, odd]}]}]",
    "models: [{name: b, config: {materialized: table}, description: \"{{ doc('d') }}\"}]",
    "models: [{name: c, data_tests: [{relationships: {column_name: i, to: \"ref('a')\", field: i}}]}]",
    "models: [{name: a, versions: [{v: 1}, {v: 2, defined_in: b}]}]",
    "sources: [{name: raw, schema: \"{{ var('v', 'r') }}\", tables: [{name: t}]}]",
    "seeds: [{name: s, config: {alias: a}}]\nexposures: [{name: e, depends_on: [\"ref('c')\"]}]",
    "unit_tests: [{name: u, model: a, given: [], expect: {rows: []}}]",
    "models:\n  - name: a\n   broken",
]
CONTENTS = {
    **dict.fromkeys(["models/a.sql", "models/x/a.sql", "models/x/b.sql", "models/c.sql"], MODELS),
    **dict.fromkeys(["tests/t.sql", "dbt_packages/kit/models/b.sql"], MODELS),
    **dict.fromkeys(["macros/one.sql", "macros/two.sql"], MACROS),
    **dict.fromkeys(["models/one.yml", "models/x/two.yml"], PROPERTIES),
    "seeds/s.csv": ["id\n1\n", "id\n2\n"],
    "snapshots/n.sql": ["{% snapshot c %}select 1{% endsnapshot %}", "{% snapshot n %}"],
    "models/docs.md": ["{% docs d %}One{% enddocs %}", "{% docs d %}Two{% enddocs %}"],
    "dbt_packages/kit/dbt_project.yml": ["name: kit\nvars: {v: kit}"],
    "dbt_packages/kit/macros/m.sql": ["{% macro tool() %}t{% endmacro %}"],
}
PROJECTS = [
    PROJECT,
    PROJECT + "vars: {v: 1}",
    PROJECT + "vars: {v: 1.0}",
    PROJECT + "vars: {shop: {v: true}}",
    PROJECT + 'models: {shop: {x: {+schema: x}}, +tags: "{{ target.name }}"}',
    PROJECT + 'model-paths: [models/x]\non-run-end: "{{ pick() }}"',
    PROJECT + "models: [",
]
EDITS = st.sampled_from(sorted(CONTENTS)).flatmap(
    lambda path: st.tuples(st.just(path), st.sampled_from(CONTENTS[path]))
)


def parsed(inputs):
    try:
        return manifest(inputs)
    except SqlmagicError as error:
        return str(error)


class Editing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.options = {}
        self.restarts = False
        self.write("dbt_project.yml", PROJECT)
        self.write(
            "profiles.yml",
            "shop: {outputs: {default: {type: duckdb}, prod: {type: duckdb, schema: p}}}",
        )
        self.warm = Inputs(self.root)

    def teardown(self):
        os.environ.pop(ENV, None)
        shutil.rmtree(self.root)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    @rule(edits=st.lists(EDITS, min_size=1, max_size=4))
    def edit(self, edits):
        for path, text in edits:
            self.write(path, text)

    @rule(text=st.sampled_from(PROJECTS))
    def configure(self, text):
        self.write("dbt_project.yml", text)

    @rule(path=st.sampled_from(sorted(CONTENTS)))
    def delete(self, path):
        (self.root / path).unlink(missing_ok=True)

    @rule(paths=st.permutations([p for p in sorted(CONTENTS) if CONTENTS[p] is MODELS]))
    def rename(self, paths):
        old, new = (self.root / path for path in paths[:2])
        if old.exists():
            new.parent.mkdir(parents=True, exist_ok=True)
            old.replace(new)

    @rule(
        vars=st.sampled_from([{}, {"v": 1}, {"v": True}, {"v": 1.0}, {"v": "{{ target.name }}"}]),
        output=st.sampled_from([None, "prod"]),
    )
    def change_options(self, vars, output):
        self.options = {"vars": vars, "target": output}

    @rule(value=st.sampled_from([None, "one", "two"]))
    def change_environment(self, value):
        os.environ.pop(ENV, None) if value is None else os.environ.update({ENV: value})

    @rule(edit=EDITS)
    def preview_a_cell(self, edit):
        self.warm.begin(Invocation(**self.options))
        with self.warm.overlay(dict([edit])):
            parsed(self.warm)

    @rule()
    def start_again_from_the_disk(self):
        with mock.patch.multiple(stored_cache, _LEAST_MISSES=0, _LEAST_SHARE=0):
            if save := StoredCache(self.warm, {}).saving():
                save()
        self.restarts = True

    @invariant()
    def warm_equals_cold(self):
        cold = Inputs(self.root)
        if self.restarts:  # only now, so that the next rule's edit comes between the two processes
            self.restarts = None
        elif self.restarts is None:
            self.restarts, self.warm = False, Inputs(self.root)
            self.warm.begin(Invocation(**self.options))
            StoredCache(self.warm, {}).load()
        for inputs in (self.warm, cold):
            inputs.begin(Invocation(**self.options))
        assert same(parsed(self.warm), parsed(cold))


TestEditing = Editing.TestCase
TestEditing.settings = settings(
    max_examples=60, stateful_step_count=25, derandomize=True, deadline=None, database=None
)


@pytest.fixture
def rendered(monkeypatch):
    """The source of each node's template, each time that it is rendered."""
    sources = []
    render = Template.render

    def spy(self, *args, **kwargs):
        sources.append(self.source)
        return render(self, *args, **kwargs)

    monkeypatch.setattr(Template, "render", spy)
    return sources


@pytest.fixture
def chain(duck, rendered):
    duck.models(m0="select {{ var('n', 1) }} as id", user="select {{ one() }} as id")
    duck.models(**{f"m{n}": f"select * from {{{{ ref('m{n - 1}') }}}}" for n in range(1, 20)})
    duck.write({"macros/m.sql": "{% macro one() %}1{% endmacro %}"})
    duck.project.parse()
    assert len(rendered) == 21
    rendered.clear()
    return duck


def test_one_edited_model_renders_one_model(chain, rendered):
    chain.models(m7="select 7 as id")
    chain.project.parse()
    assert rendered == ["select 7 as id"]


def test_a_var_or_macro_renders_only_its_users(chain, rendered):
    chain.project.parse(vars={"n": 2, "unused": 1})
    assert rendered == ["select {{ var('n', 1) }} as id"]
    chain.write({"macros/m.sql": "{% macro one() %}2{% endmacro %}"})
    chain.project.parse(vars={"n": 2})
    assert rendered[1:] == ["select {{ one() }} as id"]


def test_yaml_and_unused_macros_render_no_model(chain, rendered):
    chain.write(
        {
            "models/s.yml": {"models": [{"name": "m3", "config": {"materialized": "table"}}]},
            "macros/m.sql": "{% macro new() %}{% endmacro %}\n{% macro one() %}1{% endmacro %}",
        }
    )
    assert chain.project.ls("m3")["materialized"].tolist() == ["table"]
    assert rendered == []


def test_the_cache_does_not_grow_with_edits(chain):
    memo = chain.project._workspace.inputs.memo
    sizes = []
    for number in range(6):
        chain.models(m7=f"select {number} as id", **{f"new{number}": "select 1"})
        chain.project.parse()
        chain.write({f"models/new{number}.sql": None})
        chain.project.parse()
        sizes.append(len(memo))
    assert sizes[-1] == sizes[1]


def test_an_edit_is_seen_though_size_and_time_are_the_same(duck):
    duck.models(a="select 1 as n")
    path = duck.root / "models/a.sql"
    before = path.stat()
    assert duck.project.show("a")["n"].tolist() == [1]
    path.write_text("select 2 as n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert duck.project.show("a")["n"].tolist() == [2]
