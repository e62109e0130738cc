PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
TORCH ?= torch==2.16.0

.PHONY: replay verify tables test test-environments test-scorers lint torture bench pins

replay: verify
	@$(BIN)/reread replay

verify tables: .venv/.runtime
	@$(BIN)/reread $@

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto

# Older and newest libraries, an old SDK, and both ways to install.
test-environments: .venv/.dev
	$(BIN)/pytest -m environments

# Downloads the smallest embedding and NLI models.
test-scorers: .venv-cara/.cara
	.venv-cara/$(SCRIPTS)/pytest -m scorers tests/cara

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

torture: .venv/.dev
	$(BIN)/pytest tests/torture --full-campaign --numprocesses auto

bench: .venv/.dev .venv-bench/.bench .venv-cara/.cara
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m bench $(ONLY)

# $(1): an environment, $(2): requirements. Progress goes to stderr, so results can be redirected.
install = $(1)/$(SCRIPTS)/python -m pip install --quiet --require-hashes --no-deps -r $(2) >&2

define environment
	@echo "Setting up $(1)" >&2
	@test -d $(1) || $(PYTHON) -m venv $(1)
	@$(call install,$(1),requirements/runtime.txt)
	@$(1)/$(SCRIPTS)/python -m pip install --quiet --no-deps --no-build-isolation --editable . >&2
	@$(1)/$(SCRIPTS)/python -m compileall -q src >&2
endef

.venv/.runtime: pyproject.toml requirements/runtime.txt
	$(call environment,.venv)
	@touch $@

.venv/.dev: .venv/.runtime requirements/dev.txt
	@$(call install,.venv,requirements/dev.txt)
	@touch $@

.venv-bench/.bench: requirements/bench.txt
	@test -d .venv-bench || $(PYTHON) -m venv .venv-bench
	@$(call install,.venv-bench,requirements/bench.txt)
	@touch $@

# torch is pinned by version alone: its CPU and GPU builds are different files.
.venv-cara/.cara: pyproject.toml requirements/runtime.txt requirements/cara.txt
	$(call environment,.venv-cara)
	@$(call install,.venv-cara,requirements/cara.txt)
	@.venv-cara/$(SCRIPTS)/python -m pip install --quiet "$(TORCH)" >&2
	@touch $@

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.15 --upgrade \
	--generate-hashes --no-header --no-annotate

pins: .venv/.dev
	$(COMPILE) pyproject.toml requirements/runtime.in -o requirements/runtime.txt
	$(COMPILE) requirements/dev.in -c requirements/runtime.txt -o requirements/dev.txt
	$(COMPILE) requirements/bench.in -o requirements/bench.txt
	echo torch | $(COMPILE) requirements/cara.in -c requirements/runtime.txt --excludes - \
		-o requirements/cara.txt
