PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.product
	$(BIN)/misstep demo

test: .venv/.installed
	$(BIN)/pytest -q -n auto --dist loadfile --no-loadscope-reorder

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The demo needs none of the test tools.
.venv/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(PIP_OPTIONS) --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@ .venv/.product

$(BIN)/pip:
	$(PYTHON) -m venv .venv
