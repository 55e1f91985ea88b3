#!/bin/sh
# Install the Postgres servers and the PgBouncer that the tests need, unless they are there.
set -eu
. "$(dirname "$0")/installing.sh"

# The newest, the oldest that we support, and one from before `merge`.
versions="18 15 14"
# The places are those of tests/support/postgres.py. Under root the server runs as another user,
# who may not be able to read the checkout.
home="$(cd "$(dirname "$0")/.." && pwd)/.venv/postgres"
[ "$(id -u)" -ne 0 ] || home=/usr/local/lib/sqlmagic-postgres

# Whether there is a server whose major version matches the pattern.
has_server() {
    for program in "$home"/*/bin/initdb /usr/lib/postgresql/*/bin/initdb initdb \
        "$(pg_config --bindir 2>/dev/null)/initdb"; do
        "$program" --version 2>/dev/null | grep -q "(PostgreSQL) $1" && return
    done
    return 1
}

needed="PgBouncer"
advice="Install it, and put it on PATH."
found() { PATH="$PATH:/usr/sbin" command -v pgbouncer >/dev/null; }
brew_install() { brew install pgbouncer; }
ensure pgbouncer pgbouncer

# A system packages one version, and conda-forge has them all.
conda=$(command -v micromamba || command -v mamba || command -v conda || true)
for version in $versions; do
    has_server "$version" && continue
    if [ -z "$conda" ] || ! "$conda" create --yes --quiet --prefix "$home/$version" \
        --override-channels --channel conda-forge "postgresql=$version"; then
        echo "Postgres $version is missing, so the tests that ask for it will fail." >&2
        echo "With micromamba on PATH, this script installs it from conda-forge." >&2
    fi
done

needed="a Postgres server"
advice="Install one, and put the directory of its initdb on PATH."
found() { has_server "[0-9]"; }
brew_install() { brew install postgresql@18 && brew link postgresql@18; }
ensure postgresql postgresql-server
