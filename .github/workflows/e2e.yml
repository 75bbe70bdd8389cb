name: e2e

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: e2e-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  plan:
    name: Pin the commit
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    outputs:
      sha: ${{ steps.resolve.outputs.sha }}
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10 # v6.0.3
        with:
          persist-credentials: false
      - run: ./bootstrap venv
      - id: resolve
        run: .venv/bin/desklane resolve
      - id: matrix
        run: .venv/bin/desklane matrix

  lane:
    name: Lane ${{ matrix.lane }} ${{ matrix.shard }} on ${{ matrix.platform }}
    needs: plan
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10 # v6.0.3
        with:
          ref: ${{ needs.plan.outputs.sha }}
          persist-credentials: false
      - if: matrix.platform != 'windows'
        run: ./bootstrap setup
      - if: matrix.platform == 'windows'
        run: ./bootstrap.ps1 setup
      # exec, because cancelling signals only the step's shell.
      - if: matrix.platform != 'windows'
        run: exec .venv/bin/desklane lane "$LANE" --shard "$SHARD" --sha "$SHA" --artifact-dir artifacts/run
        env:
          LANE: ${{ matrix.lane }}
          SHARD: ${{ matrix.shard }}
          SHA: ${{ needs.plan.outputs.sha }}
      - if: matrix.platform == 'windows'
        run: .venv/Scripts/desklane lane $env:LANE --shard $env:SHARD --sha $env:SHA --artifact-dir artifacts/run
        env:
          LANE: ${{ matrix.lane }}
          SHARD: ${{ matrix.shard }}
          SHA: ${{ needs.plan.outputs.sha }}
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.archive }}
          path: artifacts/run
          if-no-files-found: error
          overwrite: true

  summary:
    name: Summary
    needs: [plan, lane]
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read # to look up each archive's address
      contents: read
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10 # v6.0.3
        with:
          ref: ${{ needs.plan.outputs.sha || github.sha }}
          persist-credentials: false
      - run: ./bootstrap venv
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: desklane-*
          path: artifacts/lanes
      - if: always()
        run: exec .venv/bin/desklane report artifacts/lanes --sha "$SHA"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SHA: ${{ needs.plan.outputs.sha || github.sha }}
