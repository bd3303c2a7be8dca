# The Python that .venv/ is made from: 3.10 or later.
PYTHON ?= python3
export PYTHON

.PHONY: demo docs qemu quick test test-kilted kilted test-tools install-check lint dev-setup setup

demo: setup
	@scripts/with-virtual-lab.sh scripts/demo.sh

# Every warning fails it: a broken link or anchor, or a page that the navigation lacks.
docs: setup
	@scripts/install-venv.sh docs
	@rm -rf site
	.venv/bin/sphinx-build --quiet --fail-on-warning --doctree-dir site/.doctrees docs site
	@echo "The manual is in site/index.html"

# Most tests wait for a board, so more workers than cores pay off.
test: test-tools
	@scripts/with-virtual-lab.sh .venv/bin/pytest plugins/tests -n 4 --dist loadfile --no-loadscope-reorder

# The ROS 2 tests that depend most on the distribution, again on Kilted.
KILTED_TESTS = test_cameras.py test_fall_backs.py test_own_nodes.py test_probe_runs.py test_rclpy_executors.py
test-kilted: kilted
	@HILBENCH_ROS_SETUP=.venv/ros-kilted/setup.bash scripts/with-virtual-lab.sh .venv/bin/pytest \
		$(addprefix plugins/tests/ros2/,$(KILTED_TESTS)) plugins/tests/tracing/test_python_paths.py \
		-n 3 --dist loadfile --no-loadscope-reorder

kilted: dev-setup
	@scripts/ros-runtime.sh --kilted

# Lint, and the tests that start no board, but for those marked as exhaustive.
quick: lint
	@.venv/bin/pytest plugins/tests -p support.quick -m "not exhaustive" -n 3 --dist loadfile -q

test-tools: dev-setup
	@scripts/install-test-tools.sh

install-check: dev-setup
	@scripts/with-virtual-lab.sh scripts/check-install.sh

qemu: setup
	@scripts/install-packages.sh qemu
	@.venv/bin/hilbench qemu build
	@.venv/bin/hilbench qemu build --debian

lint: dev-setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	scripts/check-shell.sh

dev-setup: setup
	@scripts/install-packages.sh development
	@scripts/install-venv.sh dev

# Only what the demo needs.
setup:
	@scripts/install-packages.sh demo
	@scripts/install-venv.sh
	@scripts/ros-runtime.sh
