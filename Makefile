PYTHON ?= python3
BIN := .venv/bin
SOURCES := $(shell grep -rlx --include='*.py' 'import cython' streamnb consumers) $(wildcard streamnb/engine/*.pxd)

.PHONY: demo demo-kafka test test-long lint bench build

demo: .venv/run.installed build
	$(BIN)/streamnb demo

demo-kafka: .venv/dev.installed build
	$(BIN)/python -m tests.kafka.demo

test: .venv/dev.installed build
	$(BIN)/pytest $(ARGS)

test-long: .venv/dev.installed build
	$(BIN)/pytest -m long --timeout 3600 $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/bench.installed build
	$(BIN)/python -m benchmarks $(ARGS)

build: .venv/compiled

.venv/compiled: $(SOURCES) setup.py | .venv/run.installed
	$(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@

# Installing compiles too. It uses the venv's own Cython, so that later builds reuse its work.
.venv/%.installed: pyproject.toml | $(BIN)/cython
	$(BIN)/pip install --quiet --no-build-isolation --editable '.$(if $(filter run,$*),,[$*])'
	@touch $@ .venv/run.installed

$(BIN)/cython:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'setuptools>=77' 'Cython>=3.3,<4'
