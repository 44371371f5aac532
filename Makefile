PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(shell grep -rlx --include='*.py' 'import cython' streamnb consumers) $(shell find streamnb consumers -name '*.pxd')

.PHONY: demo demo-kafka test test-long test-checked test-wheel lint bench build

demo: .venv/run.installed build
	$(BIN)/streamnb demo

demo-kafka: .venv/dev.installed build
	$(BIN)/python -m tests.kafka.demo

test: .venv/dev.installed build
	$(BIN)/pytest $(ARGS)

test-long: .venv/dev.installed build
	$(BIN)/pytest -m long --timeout 3600 $(ARGS)

# The compiled modules' tests, on a copy of the tree that is built with bounds checks.
test-checked: .venv/dev.installed
	rm -rf build/checked && mkdir -p build/checked
	tar -c --exclude='*.so' --exclude=__pycache__ streamnb consumers tests setup.py pyproject.toml README.md | tar -xC build/checked
	cd build/checked && export STREAMNB_BOUNDS_CHECKS=1 STREAMNB_DATA=$(abspath $(or $(STREAMNB_DATA),../shared/data)) && \
		$(abspath $(BIN))/python setup.py --quiet build_ext --inplace && \
		$(abspath $(BIN))/pytest -q tests/engine tests/models tests/message tests/records tests/stage/test_ledger.py \
			--ignore tests/message/test_accuracy.py

test-wheel: .venv/dev.installed
	$(BIN)/pytest -q -m long --timeout 900 tests/test_install.py -k wheel

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/bench.installed build
	$(BIN)/python -m benchmarks $(ARGS)

build: .venv/compiled

.venv/compiled: $(SOURCES) setup.py | .venv/run.installed
	$(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@

# Installing compiles too. It uses the venv's own Cython, so that later builds reuse its C files.
.venv/%.installed: pyproject.toml | $(BIN)/cython
	$(BIN)/pip install --quiet --no-build-isolation --editable '.$(if $(filter run,$*),,[$*])'
	@touch $@ .venv/run.installed .venv/compiled

$(BIN)/cython:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'setuptools>=77' 'Cython>=3.3,<4'
