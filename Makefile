PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test test-agents test-forge lint
demo: .venv/.ready
	@sh docs/demo.sh

test: .venv/.ready
	$(BIN)/pytest -q -n auto

# The real agent programs, against a fake API, with no network but loopback. Linux only.
test-agents: .venv/.ready .venv/agents/.ready
	PATH="$(CURDIR)/.venv/agents/node_modules/.bin:$$PATH" unshare --map-root-user --net \
	    sh -c 'PATH="$$PATH:/usr/sbin" ip link set lo up && "$$@"' sh \
	    $(BIN)/pytest -q tests/hooks/agents/real_agents.py $(ARGS)

# A real Gitea on loopback. It takes micromamba, unless gitea is on PATH.
test-forge: .venv/.ready $(if $(shell command -v gitea),,.venv/forge/bin/gitea)
	PATH="$$PATH:$(CURDIR)/.venv/forge/bin" $(BIN)/pytest -q tests/orchestrator/close/real_forge*.py $(ARGS)

.venv/forge/bin/gitea:
	micromamba create -y -q -p $(CURDIR)/.venv/forge -c conda-forge gitea

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=.venv/types $(BIN)/mypy --strict -p landed.verify -p landed.orchestrator -p landed.hooks -p landed.cli -p landed.entry

# mypy does not follow setuptools' package-dir, so it sees the checkout through a link named landed.
.venv/.ready: pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	mkdir -p .venv/types
	ln -sfn ../.. .venv/types/landed
	touch $@

.venv/agents/.ready:
	npm install --silent --no-package-lock --no-audit --no-fund --prefix $(@D) \
	    @anthropic-ai/claude-code@2 @openai/codex @google/gemini-cli @github/copilot@1
	touch $@
