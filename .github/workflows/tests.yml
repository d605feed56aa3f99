name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      OMP_NUM_THREADS: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: python -m pip install -c constraints.txt -e ".[dask,test]"
      # The stored numbers come from Linux. Elsewhere a last digit may differ, so cells only have to run.
      - run: >-
          python -m pytest -n auto --dist loadscope --nbval-current-env
          ${{ runner.os == 'Linux' && '--nbval' || '--nbval-lax' }}
