name: ROS 2

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  full-ros:
    name: ${{ matrix.distro }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container:
      image: ros:${{ matrix.distro }}-ros-base
      # Virtual boards are made of namespaces.
      options: --privileged
    env:
      HILBENCH_ROS_SETUP: /opt/ros/${{ matrix.distro }}/setup.bash
      DEBIAN_FRONTEND: noninteractive
    steps:
      - uses: actions/checkout@v4

      - name: Install the rest of ROS 2
        run: |
          apt-get update
          apt-get install -y --no-install-recommends \
            "ros-$ROS_DISTRO-rmw-cyclonedds-cpp" "ros-$ROS_DISTRO-iceoryx-posh" \
            "ros-$ROS_DISTRO-performance-test" "ros-$ROS_DISTRO-demo-nodes-cpp" \
            "ros-$ROS_DISTRO-launch-testing" "ros-$ROS_DISTRO-launch-testing-ros"

      - name: Install hilbench
        run: |
          scripts/install-packages.sh demo development
          scripts/install-venv.sh dev

      - name: Check that no test will skip for a missing part of ROS 2
        run: |
          .venv/bin/python - <<'PYTHON'
          import sys
          from hilbench.virtual import ros

          missing = ros.ADVICE.keys() - ros.find().features - {"jemalloc"}
          sys.exit(f"missing: {', '.join(sorted(missing))}" if missing else 0)
          PYTHON

      - name: Test the ROS 2 workloads
        run: scripts/with-virtual-lab.sh pytest -rs plugins/tests/ros2

      - name: Run the ROS 2 suite on a virtual board
        if: ${{ !cancelled() }}
        run: scripts/with-virtual-lab.sh pytest -rs --lg-env places/virtual.yaml --hil-board virtual-1 tests/ros2

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: allure-results-${{ matrix.distro }}
          path: reports/allure-results
