#!/bin/sh
# Print the path of Python $1, such as 3.14. If the machine has none, fetch it into a user's folder.
set -eu
version=$1

print_if_right() {
    "$1" -c 'import sys, ensurepip
if "%d.%d" % sys.version_info[:2] != sys.argv[1]: sys.exit(1)
print(sys._base_executable)' "$version" 2>/dev/null
}

fetched=${XDG_CACHE_HOME:-$HOME/.cache}/sqlmagic-models-python/$version
for candidate in "python$version" python3 \
    "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python "$fetched/bin/python"; do
    print_if_right "$candidate" && exit
done

if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$fetched" \
        --override-channels --channel conda-forge "python=$version" pip >&2
    print_if_right "$fetched/bin/python" && exit
fi

if ! uv=$(command -v uv); then
    # The folder keeps pyenv from reading .python-version, which may name the missing Python.
    (cd / && python3 -m venv "$fetched-uv" && "$fetched-uv/bin/pip" install --quiet uv) >&2
    uv=$fetched-uv/bin/uv
fi
"$uv" python install --no-bin "$version" >&2 && "$uv" python find --system "$version" && exit

echo "Python $version is needed, and could not be fetched. Install it, and put it on PATH." >&2
exit 1
