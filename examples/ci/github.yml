# Save as .github/workflows/paylab.yml. Replace OWNER/paylab@main with where you have paylab from, and a commit.
name: paylab
on: [push, pull_request]
permissions:
  contents: read

jobs:
  paylab:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      # Install what your target needs here, since it has no network later.
      - uses: OWNER/paylab@main
        with:
          config: paylab.yaml
