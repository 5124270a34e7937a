PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint docs bench

demo: .venv/installed
	$(BIN)/biarch demo --out biarch-demo

test: .venv/installed-dev
	$(BIN)/pytest -q

# The oldest versions that pyproject.toml allows. Tests of libraries that are not dependencies are left out.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/pip install -q uv
	.venv-lowest/bin/uv pip install -q --python .venv-lowest --resolution lowest-direct -e '.[dask]'
	.venv-lowest/bin/uv pip install -q --python .venv-lowest hypothesis mypy openpyxl playwright pytest
	.venv-lowest/bin/pytest -q --ignore tests/panel/test_containers.py $(TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python docs/make_reference.py --check

docs: .venv/installed-dev
	$(BIN)/python docs/make_reference.py

# The peers pin older libraries, so they get an environment of their own.
bench: .venv-bench/installed
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv-bench/bin/python -m benchmarks $(SUITE)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ .venv/installed

.venv-bench/installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q -e '.[bench]'
	touch $@
