#!/usr/bin/env bash
# Runs generate.py in a cached venv of its own, so that neither `make test` nor CI installs the mutation tool.
set -euo pipefail
cd "$(dirname "$0")/../.."
. scripts/setup-functions.sh

venv="$CACHE/mutmut-$(digest <scripts/mutants/requirements.txt)"
if [ ! -e "$venv/installed" ]; then
    say "Installing mutmut into $venv" >&2
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/pip" install -q --no-deps -r scripts/mutants/requirements.txt >&2
    touch "$venv/installed"
fi
exec "$venv/bin/python" scripts/mutants/generate.py "$@"
