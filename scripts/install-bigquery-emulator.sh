#!/bin/sh
# Install the tests' BigQuery emulator in the environment $1.
set -eu
environment=$1

sh "$(dirname "$0")/make-environment.sh" "$(cat .python-version)" "$environment"
# These are pinned because tests/support/bigquery/emulator patches the emulator's insides.
"$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
    local-bigquery==0.4.0 duckdb==2.0.1 sqlglot==30.41.0 zetasql==0.1.5
"$environment/bin/python" tests/support/bigquery/emulator/grammar.py
