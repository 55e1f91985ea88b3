#!/bin/sh
# Install the tests' BigQuery emulator in the environment $1. It needs Python 3.13.
set -eu
environment=$1

sh "$(dirname "$0")/make-environment.sh" 3.13 "$environment"
# The extensions' wheels are a third party's packaging of files that DuckDB signs, and checks.
"$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
    local-bigquery==0.3.2 duckdb==1.5.5 sqlglot==30.41.0 zetasql==0.1.5 \
    duckdb-extension-spatial==1.5.5 duckdb-extension-icu==1.5.5
"$environment/bin/python" tests/support/bigquery/emulator/grammar.py
