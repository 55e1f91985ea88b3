#!/bin/sh
# Install a Postgres server for the tests, unless there is one.
set -eu

found() {
    command -v initdb >/dev/null && return
    for program in /usr/lib/postgresql/*/bin/initdb; do
        [ -x "$program" ] && return
    done
    command -v pg_config >/dev/null && [ -x "$(pg_config --bindir)/initdb" ]
}

fail() {
    echo "The tests need a Postgres server, and $1." >&2
    echo "Install one, and put the directory of its initdb on PATH." >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        fail "installing one needs root or sudo"
    fi
}

install() {
    if command -v apt-get >/dev/null; then
        as_root apt-get update &&
            as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y postgresql
    elif command -v dnf >/dev/null; then
        as_root dnf install -y postgresql-server
    elif command -v brew >/dev/null; then
        brew install postgresql@17 && brew link postgresql@17
    else
        fail "there is no apt-get, dnf or brew to install one with"
    fi
}

found && exit
install || fail "installing one failed"
found || fail "the installed one cannot be found"
