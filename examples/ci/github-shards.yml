# Save as .github/workflows/paylab.yml. Replace OWNER/paylab@main with where you have paylab from, and a commit.
name: paylab
on: [push, pull_request]
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      # A violation in one shard must not cancel the others: the merge needs them all.
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v7
      # Install what your target needs here, since it has no network later.
      - uses: OWNER/paylab@main
        with:
          config: paylab.yaml
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          artifact: shard-${{ matrix.shard }}

  # Its exit code is that of the whole run, so this is the check to require.
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - uses: OWNER/paylab@main
        with:
          merge: shards
