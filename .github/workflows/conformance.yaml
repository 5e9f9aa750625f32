name: conformance

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  flavor:
    name: ${{ matrix.flavor }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        flavor:
          - all-on
          - consumable-capacity
          - defaults
          - dra-off
          - old-controllers
          - old-kubelets
          - prioritized-off
          - taints-off
          - upgrade
          - v1beta1-only
          - v1beta2-only
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements/run.txt
      - name: Cache the Kubernetes binaries
        uses: actions/cache@v4
        with:
          path: ~/.cache/dra-conformance
          key: binaries-${{ matrix.flavor }}-${{ hashFiles('harness/dra_conformance/binaries/**', 'harness/dra_conformance/flavors/*.yaml') }}
      - name: Allow user namespaces, in which the kubelets run
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: ci/run-flavor.sh "$FLAVOR" local
        env:
          FLAVOR: ${{ matrix.flavor }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.flavor }}
          path: dra-reports

  report:
    needs: flavor
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements/run.txt
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          pattern: results-*
          path: dra-reports
          merge-multiple: true
      - run: make install
      - run: .venv/bin/dra-conformance report --format markdown >>"$GITHUB_STEP_SUMMARY"
      - run: .venv/bin/dra-conformance report
      - uses: actions/upload-artifact@v4
        with:
          name: allure-report
          path: dra-reports/report.html

  kind-offline:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements/run.txt
      - name: Allow user namespaces, in which the kubelets of the local runs start
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make install
      - run: sudo make kind-offline
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: kind-offline
          path: out/kind-offline

  project:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements/dev.txt
      - name: Allow user namespaces, in which the kubelets run
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make --keep-going lint docs-check test
