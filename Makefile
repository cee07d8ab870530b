PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint
demo: .venv/.ready
	@sh docs/demo.sh

test: .venv/.ready
	$(BIN)/pytest -q -n auto

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=.venv/types $(BIN)/mypy --strict -p landed.verify -p landed.orchestrator -p landed.hooks -p landed.cli

# mypy does not follow setuptools' package-dir, so it sees the checkout through a link named landed.
.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	mkdir -p .venv/types
	ln -sfn ../.. .venv/types/landed
	touch $@
