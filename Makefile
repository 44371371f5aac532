BIN := .venv/bin
SOURCES := $(shell grep -rlx --include='*.py' 'import cython' streamnb consumers) $(shell find streamnb consumers -name '*.pxd')
# The Kafka tests mostly wait, so it pays to have more processes than cores.
TEST_PROCESSES ?= 4
PYTEST = $(BIN)/pytest --numprocesses $(TEST_PROCESSES)
# Hundreds of tests start the command, and each would compile its source again.
unexport PYTHONDONTWRITEBYTECODE

# The first of these that is new enough. pyenv runs none of them here if it lacks the version in .python-version,
# so they are also tried from outside.
PYTHON ?= $(BIN)/python python3.14 python3 python3.15
DESCRIBE := import sys; assert sys.version_info >= (3, 14); print("%d.%d" % sys.version_info[:2], sys.executable)
FOUND := $(shell for folder in . /; do for name in $(PYTHON); do \
	(cd $$folder && $$name -c '$(DESCRIBE)') 2>/dev/null && exit; done; done)
VENV_PYTHON := $(BIN)/python$(or $(firstword $(FOUND)),$(error Python 3.14 or later is needed: name it with PYTHON=))

.PHONY: demo demo-kafka test test-quick test-long test-checked test-wheel lint bench build

demo: .venv/run.installed build
	$(BIN)/streamnb demo

demo-kafka: .venv/dev.installed build
	$(BIN)/python -m tests.kafka.demo

test: .venv/dev.installed build
	$(PYTEST) $(ARGS)

test-quick: TEST_PROCESSES = auto
test-quick: .venv/dev.installed build
	$(PYTEST) -m 'not long and not broker' $(ARGS)

test-long: TEST_PROCESSES = auto
test-long: .venv/dev.installed build
	$(PYTEST) -m long --timeout 3600 $(ARGS)

# The compiled modules' tests, on a copy of the tree that is built with bounds checks.
test-checked: TEST_PROCESSES = auto
test-checked: .venv/dev.installed
	rm -rf build/checked && mkdir -p build/checked
	tar -c --exclude='*.so' --exclude=__pycache__ streamnb consumers tests setup.py pyproject.toml README.md | tar -xC build/checked
	cd build/checked && export STREAMNB_BOUNDS_CHECKS=1 STREAMNB_DATA=$(abspath $(or $(STREAMNB_DATA),../shared/data)) && \
		$(CURDIR)/$(BIN)/python setup.py --quiet build_ext --inplace && \
		$(CURDIR)/$(PYTEST) -q tests/engine tests/models tests/message tests/records tests/stage/test_ledger.py \
			--ignore tests/message/test_accuracy.py

test-wheel: .venv/dev.installed build
	$(BIN)/pytest -q -m long --timeout 1800 tests/test_install.py -k wheel

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/bench.installed build
	$(BIN)/python -m benchmarks $(ARGS)

build: .venv/compiled

# With the venv's own Cython, so that a later build compiles only what has changed.
.venv/compiled: $(SOURCES) setup.py pyproject.toml | .venv/run.installed
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

# The dependencies alone, and with isolation: one that has no wheel needs build tools of its own.
.venv/%.installed: pyproject.toml | $(VENV_PYTHON)
	$(BIN)/python -c '$(LIST_BUILD_TOOLS)' | xargs $(BIN)/pip install --quiet 'pip>=26.3'
	$(BIN)/pip install --quiet --only-deps '.$(if $(filter run,$*),,[$*])'
	@touch $@ .venv/run.installed
LIST_BUILD_TOOLS := import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"])

$(VENV_PYTHON):
	@test ! -e $(BIN)/python || { echo ".venv has another Python than $(@F): remove it first." >&2; exit 1; }
	$(lastword $(FOUND)) -m venv .venv
