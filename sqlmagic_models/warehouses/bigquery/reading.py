"""Rows of a result or a table: page by page, or through the Storage API if there are many."""

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import pyarrow as pa
from google.api_core.exceptions import GoogleAPIError

from sqlmagic_models.warehouses.bigquery import decoding
from sqlmagic_models.warehouses.bigquery.api import GREETING_SECONDS, Api, Resource
from sqlmagic_models.warehouses.bigquery.dialect import BigQueryColumn

# With fewer rows left, another page or two is quicker than opening a stream.
STREAM_FROM_ROWS = 50_000
_STREAM_SECONDS = 6 * 3600


def paged(
    fields: Sequence[BigQueryColumn],
    first: Resource,
    next_page: Callable[[Mapping[str, Any]], Resource],
    limit: int | None = None,
) -> pa.Table:
    page, pages, count = first, [], 0
    while True:
        rows = page.get("rows", ())
        pages.append(decoding.decode_page(fields, rows))
        count += len(rows)
        if not page.get("pageToken") or (limit is not None and count >= limit):
            return decoding.to_table(fields, pages).slice(0, limit)
        page = next_page({"pageToken": page["pageToken"], "maxResults": limit and limit - count})


def can_stream(api: Api, rows: int) -> bool:
    """The Storage API has an address of its own, at Google, which `api_endpoint` does not move."""
    return (
        rows >= STREAM_FROM_ROWS
        and api.is_google
        and importlib.util.find_spec("google.cloud.bigquery_storage") is not None
    )


def streamed(
    api: Api, table: Resource, fields: Sequence[BigQueryColumn], check: Callable[[], None]
) -> pa.Table | None:
    """Read through the Storage API. Return None if it refuses, as when a role is missing."""
    from google.cloud import bigquery_storage

    path = "projects/{projectId}/datasets/{datasetId}/tables/{tableId}".format(**table)
    batches = []
    try:
        with bigquery_storage.BigQueryReadClient(credentials=api.credentials) as client:
            session = client.create_read_session(
                parent=f"projects/{api.project}",
                read_session=bigquery_storage.ReadSession(table=path, data_format="ARROW"),
                max_stream_count=1,  # more would lose the order of the rows
                retry=None,
                timeout=GREETING_SECONDS,
            )
            for stream in session.streams:
                reader = cast(Any, client).read_rows(stream.name, timeout=_STREAM_SECONDS)
                for page in reader.rows().pages:
                    check()
                    batches.append(page.to_arrow())
    except GoogleAPIError:
        return None
    return decoding.remembering(fields, pa.Table.from_batches(batches)) if batches else None
