name: apps

on:
  schedule:
    - cron: "43 4 * * 2"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: apps-${{ github.ref }}

jobs:
  apps:
    name: apps
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    # Ubuntu has Firefox only as a snap, which can't reach a private display or bus.
    container:
      # The suite is meant to meet Debian's updates, so the image isn't pinned.
      image: debian:12 # zizmor: ignore[unpinned-images]
      # Browsers need more shared memory than a container's default.
      options: --init --shm-size=1g
    steps:
      - uses: actions/checkout@df4cb1c069e1874edd31b4311f1884172cec0e10 # v6.0.3
        with:
          persist-credentials: false
      - run: exec ./bootstrap apps
      - if: failure()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: apps
          path: artifacts/apps
