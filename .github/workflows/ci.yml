name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.11
      # Ubuntu's Blender is older than 4.2, which tests the hand-over to the wheel.
      - run: >-
          sudo apt-get update && sudo apt-get install -y --no-install-recommends libx11-6 libxrender1 libxfixes3
          libxi6 libxkbcommon0 libsm6 libgl1 libegl1 libegl-mesa0 libgl1-mesa-dri blender
      - run: make dataset
      - run: make lint
      - run: make test
      - run: make test-slow
        env:
          POSEFALL_OLD_BLENDER: /usr/bin/blender

  executable:
    runs-on: ubuntu-latest
    container: debian:trixie
    timeout-minutes: 30
    steps:
      - run: >-
          apt-get update && apt-get install -y --no-install-recommends make git ca-certificates blender python3-numpy
          python3-pip python3-venv libsm6 libegl1 libegl-mesa0 libgl1-mesa-dri
      - uses: actions/checkout@v4
      - run: make test ARGS="-m slow tests/slow/test_executables.py"
        env:
          POSEFALL_BLENDER: /usr/bin/blender
