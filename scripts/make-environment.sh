#!/bin/sh
# Make the environment $2 with Python $1. One that has this Python already is kept.
set -eu
version=$1
environment=$2

case $("$environment/bin/python" --version 2>/dev/null) in
"Python $version."*) ;;
*)
    python=$(sh "$(dirname "$0")/find-python.sh" "$version")
    "$python" -m venv --clear "$environment"
    ;;
esac
