"""The target folder, laid out as dbt lays it out."""

import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlmagic_models.core.environment import environment_secrets
from sqlmagic_models.core.events import Redactor
from sqlmagic_models.core.json_text import to_json
from sqlmagic_models.core.nodes import OPERATION, SNAPSHOT, SOURCE, UNIT_TEST, Node
from sqlmagic_models.core.results import NodeResult
from sqlmagic_models.core.storage import inside, write_atomically
from sqlmagic_models.execution.manifest_json import Contents, Encoded
from sqlmagic_models.parsing.inputs import Invocation, custom_environment
from sqlmagic_models.templating.helpers import DBT_VERSION

RUN_RESULTS = "run_results.json"
_COSTS = ("bytes_processed", "job_link")


class TargetFolder:
    def __init__(self, path: Path, invocation: Invocation) -> None:
        self.path = path
        self._invocation = invocation
        # Not passwords: no template can read one, and one such as `postgres` would mangle names.
        self._redact = Redactor(environment_secrets())
        self._checked: dict[str, Path] = {}

    def write_sql(self, stage: str, node: Node, sql: str) -> None:
        """`stage` is compiled or run."""
        if sql and (relative := sql_path(stage, node)):
            with open(self._place_for(relative), "wb", opener=_without_emptying) as file:
                file.write(self._redact(sql).encode())
                file.truncate()

    def _place_for(self, relative: str) -> Path:
        """A clone can bring links. Each folder is checked once, and not for each of its files."""
        folder, name = os.path.split(relative)
        if folder not in self._checked:
            checked = inside(self.path.resolve(), folder)
            checked.mkdir(parents=True, exist_ok=True)
            self._checked[folder] = checked
        file = self._checked[folder] / name
        return inside(self.path.resolve(), relative) if file.is_symlink() else file

    def write_manifest(
        self, contents: Contents, compiled_sql: Mapping[str, str], known: Encoded
    ) -> None:
        nodes = contents.manifest.nodes
        compiled = {
            key: {
                "compiled": True,
                "compiled_code": sql,
                "compiled_path": f"{self.path.name}/{sql_path('compiled', nodes[key])}",
            }
            for key, sql in compiled_sql.items()
            if key in nodes
        }
        self._write("manifest.json", contents.json(self._metadata("manifest/v12"), compiled, known))

    def write_results(self, results: Sequence[NodeResult], seconds: float) -> None:
        listed, args = list(map(result_dict, results)), dict(self._invocation.arguments)
        self._report(RUN_RESULTS, "run-results/v6", results=listed, elapsed_time=seconds, args=args)

    def write_freshness(self, results: Sequence[NodeResult], seconds: float) -> None:
        listed = [_freshness_dict(r) for r in results if r.node.resource_type == SOURCE]
        self._report("sources.json", "sources/v3", results=listed, elapsed_time=seconds)

    def write_catalog(self, catalog: Mapping[str, Any]) -> None:
        self._report("catalog.json", "catalog/v1", **catalog, errors=None)

    def _report(self, name: str, schema: str, **fields: Any) -> None:
        self._write(name, to_json({"metadata": self._metadata(schema), **fields}))

    def _metadata(self, schema: str) -> dict[str, Any]:
        return {
            "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
            "dbt_version": DBT_VERSION,
            "generated_at": datetime.now(UTC),
            "invocation_id": self._invocation.id,
            "invocation_started_at": self._invocation.started_at,
            "env": custom_environment(self._invocation),
        }

    def _write(self, name: str, content: bytes) -> None:
        write_atomically(self.path / name, self._redact.in_json(content), durable=False)


def _without_emptying(path: str, flags: int) -> int:
    """ext4 forces a file to disk when it is emptied and written again."""
    return os.open(path, flags & ~os.O_TRUNC, 0o666)


def sql_path(stage: str, node: Node) -> str | None:
    """From the target folder. None if the node's names would lead out of it."""
    path = node.original_file_path.removeprefix("./")
    if node.test or node.resource_type == OPERATION:
        path = f"{path}/{node.path}"
    elif not path.endswith(f"/{node.name}.sql") and node.resource_type in (SNAPSHOT, UNIT_TEST):
        path = f"{path}/{node.name}.sql"
    return None if ".." in path.split("/") else f"{stage}/{node.package}/{path}"


def result_dict(result: NodeResult) -> dict[str, Any]:
    node, end = result.node, result.started_at + timedelta(seconds=result.seconds)
    response: Mapping[str, Any] = {
        "_message": result.message,
        "rows_affected": result.rows_affected,
        "bytes_processed": result.details.get("bytes_processed"),
    }
    return {
        "status": result.status,
        "timing": [
            {
                "name": "execute",
                "started_at": result.started_at,
                "completed_at": end,
            }
        ],
        "thread_id": result.thread,
        "execution_time": result.seconds,
        "adapter_response": {key: value for key, value in response.items() if value is not None},
        "message": _message(result),
        "failures": result.failures,
        "unique_id": node.unique_id,
        "compiled": bool(result.compiled_code) or None,
        "compiled_code": result.compiled_code or None,
        "relation_name": node.relation.render() if node.has_relation else None,
    }


def _message(result: NodeResult) -> str | None:
    """Tools that read artifacts tell errors apart by dbt's opening words."""
    if "stage" not in result.details:
        return result.message
    node = result.node
    opening = f"{result.details['stage']} Error in {node.resource_type} {node.name} ({node.file})"
    return f"{opening}\n  {result.message}"


def _freshness_dict(result: NodeResult) -> dict[str, Any]:
    if "max_loaded_at" not in result.details:
        return {
            "unique_id": result.node.unique_id,
            "error": result.message,
            "status": "runtime error",
        }
    whole = result_dict(result)
    kept = ("unique_id", "status", "adapter_response", "timing", "thread_id", "execution_time")
    return (
        {key: whole[key] for key in kept}
        | {key: value for key, value in result.details.items() if key not in _COSTS}
        | {"criteria": result.node.config["freshness"]}
    )
