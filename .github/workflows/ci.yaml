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
    steps:
      - uses: actions/checkout@v4
        with:
          # The last release's tests are compiled from the history.
          fetch-depth: 0
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install --yes just debian-archive-keyring
      # The recorded cases are no part of the repository. With CI set, their tests would fail for that.
      - run: sudo -E env -u CI "PATH=$PATH" just test
