#!/usr/bin/env bash
# Remakes public.zip from a real run. Only for use before format 1 is released: after that, the pack must never change.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=$(mktemp -d)
trap 'rm -r "$out"' EXIT

"${PAYLAB:-$here/../../../.venv/bin/paylab}" run --jobs 1 --out "$out" \
    --target seeded --target fixed --target shop-seeded --target shop-fixed \
    --only baseline --only lost-after-commit --only changed-amount --only status-after-loss --only killed-after-commit \
    --only late-success --only forged-stale --only duplicates-at-once

if grep -E "$HOME/|$out|/(tmp|home|work|Users)/" "$out"/{trace.jsonl,findings.json,sha256.json,boundary.txt}; then
    echo "The pack holds a path of this machine." >&2
    exit 1
fi
cp "$out/public.zip" "$here/public.zip"
