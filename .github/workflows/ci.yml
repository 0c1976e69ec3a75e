name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    # Debian, because .ci/run installs Debian's packages.
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install what .ci/run starts from
        run: |
          apt-get update -qq
          apt-get install -y -qq python3-venv
          rustup component add clippy rustfmt
          rustup target add wasm32-unknown-unknown
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
