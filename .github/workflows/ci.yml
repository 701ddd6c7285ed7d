name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # Debian as root, where .ci/run can install what it needs.
    container: golang:1.26-trixie
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
        env:
          # The corpus is third-party data, and not in this repository.
          HLX_CORPUS: ${{ vars.HLX_CORPUS || 'none' }}
