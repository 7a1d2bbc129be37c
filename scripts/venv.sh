#!/usr/bin/env bash
# Makes .venv with paylab in it, at the pinned versions. With `dev`, also the tools that `make test` runs.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/setup-functions.sh

stamp=".venv/installed${1:+-$1}"
wanted=$({ pwd; cat pyproject.toml constraints.txt; } | digest)
if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
    say "Installing paylab into .venv"
    [ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
    # Unlike -c, the variable also pins what the build installs.
    PIP_CONSTRAINT=constraints.txt .venv/bin/pip install -q -e ".${1:+[$1]}"
    echo "$wanted" >"$stamp"
fi
# pip compiles what it installs, but not an editable package. Where PYTHONDONTWRITEBYTECODE is set, nothing else would.
.venv/bin/python -m compileall -q harness provider proxy shop tool
