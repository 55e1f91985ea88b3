"""The cache on disk: a new process does no work twice, and nothing in it can leak or do harm."""

import pickle
from pathlib import Path

import platformdirs
import pytest

from sqlmagic_models import Project
from sqlmagic_models.templating.template import Template

PASSWORD = "correct-horse-battery"
PROFILE = """
shop:
  target: dev
  outputs:
    dev: {type: postgres, host: 127.0.0.1, user: u, dbname: d, schema: %s, password: "%s"}
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    root = tmp_path / "shop"
    (root / "models").mkdir(parents=True)
    (root / "dbt_project.yml").write_text("name: shop\nprofile: shop")
    (root / "profiles.yml").write_text(PROFILE % ("one", PASSWORD))
    for number in range(120):
        (root / f"models/m{number}.sql").write_text(f"select {number}")
    return root


def stored_files():
    return [p for p in platformdirs.user_cache_path("sqlmagic-models").rglob("*") if p.is_file()]


def listed(root, **options):
    """The nodes as a new process lists them, and the templates that it rendered."""
    sources = []
    render = Template.render

    def spy(self, *args, **kwargs):
        sources.append(self.source)
        return render(self, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch, Project(root) as project:
        patch.setattr(Template, "render", spy)
        return project.ls(**options).set_index("name"), sources


def test_a_new_process_parses_only_what_has_changed(root):
    cold, rendered = listed(root)
    assert len(rendered) == 120
    warm, rendered = listed(root)
    assert warm.equals(cold) and rendered == []
    (root / "models/m3.sql").write_text(text := "{{ config(materialized='table') }} select 3")
    edited, rendered = listed(root)
    assert edited.materialized["m3"] == "table" and rendered == [text]
    assert len(listed(root, partial_parse=False)[1]) == 120


def test_a_change_to_the_profile_is_seen(root):
    listed(root)
    (root / "profiles.yml").write_text(PROFILE % ("two", PASSWORD))
    assert listed(root)[0].relation["m0"] == '"d"."two"."m0"'


@pytest.mark.parametrize("variable", [None, "SHOP_PASSWORD", "DBT_ENV_SECRET_SHOP"])
def test_it_holds_no_password(root, monkeypatch, variable):
    if variable:
        monkeypatch.setenv(variable, PASSWORD)
        (root / "profiles.yml").write_text(PROFILE % ("one", f"{{{{ env_var('{variable}') }}}}"))
    listed(root)
    [file] = stored_files()
    assert PASSWORD.encode() not in file.read_bytes()
    assert file.stat().st_mode & 0o077 == 0


def test_it_is_not_written_if_a_model_reads_the_password(root, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    (root / "models/m0.sql").write_text("select '{{ env_var('SHOP_PASSWORD') }}'")
    listed(root)
    assert stored_files() == []


@pytest.mark.parametrize("way", ["schema", "vars", "arguments", "longer variable"])
def test_no_secret_gets_in_by_another_way(root, monkeypatch, way):
    monkeypatch.setenv("DBT_ENV_SECRET_SHOP", secret := "made_up_secret")
    monkeypatch.setenv("SHOP_URL", f"postgres://u:{PASSWORD}@127.0.0.1")
    reads = {
        "vars": "{{ var('key') }}",
        "arguments": "{{ invocation_args_dict.which }}",
        "longer variable": "{{ env_var('SHOP_URL') }}",
    }
    (root / "models/m0.sql").write_text(f"select '{reads.get(way)}'")
    if way == "schema":
        schema = "\"{{ env_var('DBT_ENV_SECRET_SHOP') }}\""
        (root / "profiles.yml").write_text(PROFILE % (schema, PASSWORD))
    assert len(listed(root, vars={"key": secret})[0]) == 120
    assert stored_files() == []


@pytest.mark.parametrize("kept", [0, 10, 30, 5000])
def test_a_damaged_one_is_passed_over(root, kept):
    cold, _ = listed(root)
    [file] = stored_files()
    file.write_bytes(file.read_bytes()[:kept])
    warm, rendered = listed(root)
    assert warm.equals(cold) and len(rendered) == 120


class Planted:
    def __init__(self, trace):
        self.trace = trace

    def __reduce__(self):
        return Path.touch, (self.trace,)


@pytest.mark.parametrize("danger", ["others can write it", "it is in the project"])
def test_one_that_another_could_have_written_is_not_read(root, monkeypatch, danger):
    listed(root)
    [file] = stored_files()
    release = file.read_bytes().partition(b"\n")[0]
    file.write_bytes(release + b"\n" + pickle.dumps(Planted(root / "ran")))
    if danger == "others can write it":
        file.chmod(0o666)
    else:
        monkeypatch.setenv("HOME", str(Path.home().rename(root / "home")))
    assert len(listed(root)[0]) == 120
    assert not (root / "ran").exists()
