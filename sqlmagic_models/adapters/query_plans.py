"""Reading the JSON that `explain` gives on DuckDB and Postgres."""

import json
from typing import Any


def planned_rows(plan: Any) -> int | None:
    """How many rows the planner expects of the whole query, if it says."""
    [step] = json.loads(plan) if isinstance(plan, str) else plan
    if "Plan" in step:
        return int(step["Plan"]["Plan Rows"])
    # DuckDB leaves the estimate off some steps, such as those that only put CTEs in place.
    while not (count := int(step["extra_info"].get("Estimated Cardinality", 0))):
        if step["name"] in ("UNGROUPED_AGGREGATE", "EMPTY_RESULT"):
            return int(step["name"] == "UNGROUPED_AGGREGATE")
        if step["name"] not in ("CTE", "PROJECTION", "ORDER_BY", "WINDOW"):
            return None
        step = step["children"][-1]
    return count
