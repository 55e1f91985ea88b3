"""External models and sources."""

import pytest

from tests.execution.building.support import FAILING, RAW, configured, failure


def external(duck, sql="select 1 as id, 'a' as v", **config):
    duck.models(m=configured(sql, materialized="external", **config))
    duck.project.run()
    return sorted(duck.project.query("select id, v from {{ ref('m') }}").values.tolist())


def files(duck, folder):
    root = duck.root / folder
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_a_model_goes_to_a_file_under_the_project(duck, format):
    assert external(duck, location=f"out/m.{format}") == [[1, "a"]]
    assert external(duck, "select 1 as id, 'a' as v where false", location=f"out/m.{format}") == []
    assert files(duck, "out") == [f"m.{format}"]


def test_the_profile_gives_the_default_folder_and_the_model_its_options(duck):
    duck.profile(external_root="lake")
    external(duck, "select 1 as id, null as v", format="csv", delimiter="|", options={"null": ""})
    assert (duck.root / "lake/m.csv").read_text() == "id|v\n1|\n"


@pytest.mark.parametrize("partitions", ["v", ["v"]])
def test_partitions_that_are_gone_do_not_linger(duck, partitions):
    config = {"location": "out", "options": {"partition_by": partitions}}
    external(duck, **config)
    assert external(duck, "select 2 as id, 'b' as v", **config) == [[2, "b"]]
    assert files(duck, "out") == ["v=b/data_0.parquet"]
    assert external(duck, "select 2 as id, 'b' as v where false", **config) == []


def test_a_folder_with_other_files_is_not_replaced(duck):
    duck.write({"out/notes.txt": "mine"})
    assert "notes.txt" in failure(external, duck, location="out", options={"partition_by": "v"})
    assert files(duck, "out") == ["notes.txt"]


def test_a_failure_puts_the_old_file_back(duck):
    external(duck, location="out/m.csv")
    failure(external, duck, "select 2 as id, 'b' as v", location="out/m.csv", post_hook=FAILING)
    assert (duck.root / "out/m.csv").read_text() == "id,v\n1,a\n"
    assert files(duck, "out") == ["m.csv"]


@pytest.mark.parametrize("config", [{"plugin": "glue"}, {"options": {"append": True}}])
def test_what_is_not_supported_is_refused(duck, config):
    assert "is not supported" in failure(external, duck, **config)


@pytest.mark.parametrize("location", ["data/{name}.csv", "read_csv('data/{identifier}.csv')"])
def test_a_source_can_be_a_file(duck, location):
    source = {"name": "raw", "meta": {"external_location": location}, "tables": [{"name": "raw"}]}
    duck.write({"data/raw.csv": "id,v\n1,a\n", "models/sources.yml": {"sources": [source]}})
    assert external(duck, f"select * from {RAW}") == [[1, "a"]]
