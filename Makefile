PYTHON ?= python3
# `make env EXTRAS=dev,support` also scores English summaries; see docs/methods.md#support.
# `make env EXTRAS=dev,distill` adds PyTorch, and TORCH_BUILD=+cpu asks for its CPU build; see docs/reference.md#distilling.
EXTRAS ?= dev
TORCH_BUILD ?=
TORCH = $(shell grep -o '^torch==[0-9.]*' envs/requirements.txt)$(TORCH_BUILD)
BIN := .venv/bin

.PHONY: run test test-full env lint pins

run: env
	$(BIN)/snakemake --cores 8

# The threads of numpy and PyTorch spin while they wait for each other, so tests that run side by side get one each.
SIDE_BY_SIDE = OMP_NUM_THREADS=1 $(BIN)/pytest -n 3

# A file's tests go to one worker, so that a study which they share is run once.
# Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile every edited file again.
test: lint
	$(BIN)/python -m compileall -q workflow/bakeoff
	$(SIDE_BY_SIDE) --dist loadfile -m 'not full'

# Ollama's threads spin too, so beside other tests it runs ten or more times slower.
test-full: test
	$(SIDE_BY_SIDE) --dist loadgroup --no-loadscope-reorder -m 'full and not generates'
	$(BIN)/pytest -m generates

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/rules studies/*/Snakefile
	$(BIN)/mypy

env: .venv/installed-$(EXTRAS)$(TORCH_BUILD)

# PyTorch comes through pip, whose configuration says where a machine gets its build. uv does not read that.
.venv/installed-$(EXTRAS)$(TORCH_BUILD): pyproject.toml envs/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bakeoff needs Python 3.11 or newer: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(if $(findstring distill,$(EXTRAS)),$(BIN)/python -m pip install --quiet --no-deps '$(TORCH)')
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint envs/requirements.txt --editable '.[$(EXTRAS)]'
	$(BIN)/python -m compileall -q workflow/bakeoff
	touch $@

pins:
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -q -o envs/requirements.txt
