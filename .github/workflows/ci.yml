name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/setup-go@v7
        with:
          go-version: stable
          cache: false
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - name: Install what the tests need
        run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          sudo apt-get update
          sudo apt-get install -y mariadb-server redis-server
          # The tests start servers of their own.
          sudo systemctl stop mariadb redis-server
          # Ubuntu forbids the user namespaces with which the process runtime cuts a target off.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test long-tests

  lab:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      # Without --exit-code-from, `up` exits 0 even when the harness fails.
      - run: docker compose up --exit-code-from harness harness
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: evidence
          path: evidence
      - if: always()
        run: docker compose down

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
      - uses: ./
        with:
          config: ""
          artifact: evidence-of-the-action
