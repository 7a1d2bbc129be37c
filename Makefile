.PHONY: lab test engine bench

# The core suite on local processes. Needs no Docker.
lab:
	@scripts/venv.sh
	.venv/bin/paylab run

test:
	@scripts/venv.sh dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	if grep -q '^\[tool\.importlinter' pyproject.toml; then .venv/bin/lint-imports; fi
	.venv/bin/pytest

# For a Debian machine with no engine and no image registry. No other target installs system packages.
engine:
	@scripts/engine.sh

bench:
	@scripts/venv.sh dev
	.venv/bin/python scripts/bench/main.py
