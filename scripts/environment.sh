# Shared by the scripts beside it. `environment FOLDER TARGET` sets $python to that of a virtual environment in which
# the checkout is installed, and makes the environment again whenever pyproject.toml changes or the checkout moves.

root=$(cd "$(dirname "$0")/.." && pwd -P)

suitable_python() {
    for candidate in "${PYTHON:-python3}" python python3.13 python3.12 python3.11; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
        [ -z "${PYTHON-}" ] || break
    done
    echo "error: pathtrace needs Python 3.11 or later: install it, or set PYTHON to its path" >&2
    return 1
}

environment() {
    folder=$root/$1
    python=$folder/bin/python
    wanted=$(echo "$root $2" && cat "$root/pyproject.toml")
    if [ -x "$python" ] && [ "$wanted" = "$(cat "$folder/installed" 2>/dev/null)" ]; then
        return
    fi
    base=$(suitable_python)
    echo "Installing pathtrace and its dependencies in $folder. This happens once." >&2
    "$base" -m venv --clear "$folder" >&2
    (cd "$root" && "$python" -m pip install --quiet --disable-pip-version-check --editable "$2" >&2 </dev/null)
    "$python" -m compileall -q "$root/pathtrace" >&2
    # Written last, so that an installation that was interrupted is done again.
    printf '%s\n' "$wanted" >"$folder/installed"
}
