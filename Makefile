.PHONY: lab lint test long-tests searches engine bench mutants sdk-apps apps races drivers mcp agents providers other-machines

# The core suite on local processes. Needs no Docker.
lab:
	@scripts/venv.sh
	.venv/bin/paylab run

lint:
	@scripts/venv.sh dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

# tests/conftest.py says how the tests are shared out.
SIDE_BY_SIDE = -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

test: lint
	.venv/bin/pytest -m 'not long and not search' $(SIDE_BY_SIDE)

# More flaws, targets in containers, third-party servers, the tutorials and the action. It needs what `make test` needs.
long-tests:
	@scripts/venv.sh dev
	.venv/bin/pytest -m long $(SIDE_BY_SIDE)

# The explorer's longest tests.
searches:
	@scripts/venv.sh dev
	.venv/bin/pytest -m search

# For a Debian machine with no engine and no image registry. No other target installs system packages.
engine:
	@scripts/engine.sh

bench:
	@scripts/venv.sh dev
	.venv/bin/python scripts/bench/main.py

# Not a part of CI, since it takes long. docs/kill-matrix.md says what it does.
mutants:
	@scripts/venv.sh
	nice -n 10 .venv/bin/python scripts/mutants/main.py

# Sound apps on stripe-go and stripe-java. It needs Go, a C compiler, a JDK and Maven.
sdk-apps:
	@scripts/venv.sh dev
	.venv/bin/pytest tests/sdk_apps/check_apps.py

# Other people's Stripe integrations, as docs/real-apps.md lists them. It needs Node.js, curl and PostgreSQL.
apps:
	@scripts/venv.sh dev
	.venv/bin/pytest tests/apps/check_real_apps.py

# Suite `database` on the reference shops. It needs PostgreSQL. REPEATS=20 catches each flaw twenty times more.
races:
	@scripts/venv.sh dev
	.venv/bin/pytest tests/database/check_shops.py

# The same on six drivers and ORMs. It needs PostgreSQL, Node.js, Go, a JDK and Maven.
drivers:
	@scripts/venv.sh dev
	.venv/bin/pytest tests/drivers/check_drivers.py

# MCP tools that ask for confirmation or need tasks, and the fixture beside mcp 1.x. It needs Node.js.
mcp:
	@scripts/venv.sh dev
	.venv/bin/pytest tests/targets/check_elicitation.py tests/targets/check_beside_mcp_1.py

# Square, PayPal and Adyen on their official SDKs, with the examples. It needs Node.js.
providers:
	@scripts/venv.sh dev
	.venv/bin/pytest tests/providers/check_*.py

# Agents on openai-agents, pydantic-ai and LangGraph, and one of them under Compose.
agents:
	@scripts/venv.sh dev
	.venv/bin/pytest tests/agents/check_frameworks.py

# Compose from a clone with autocrlf, after a rebuild, through DOCKER_HOST, and as on Windows. It tests the last commit.
other-machines:
	@scripts/venv.sh dev
	.venv/bin/pytest tests/containers/check_other_machines.py
