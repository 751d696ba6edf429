name: CI
on:
  pull_request:
  push:
    branches: [main]
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The test cluster takes its programs from Debian, and needs a privileged container with a real disk.
    container:
      image: rust:1.95-bookworm
      options: --privileged --volume /var/lib/haproxy-preflight-e2e
    env:
      # The recorded cases are no part of the repository.
      SHARED_DIR: none
    steps:
      - uses: actions/checkout@v4
        with:
          # The last release's tests are compiled from the history.
          fetch-depth: 0
          persist-credentials: false
      - run: git config --global --add safe.directory "$PWD"
      - run: rustup component add clippy rustfmt && cargo install --locked just
      - run: just test
