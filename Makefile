PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo release check test lint pytest audit lab student bench pins containers old-kernels hub

demo: release  ## build .venv, generate the releases and grade a sample class
	@$(BIN)/eigenlab demo

release: $(INSTALLED)
	@$(BIN)/eigenlab release

check: lint  ## the quick tests, for every change
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder -m "not slow"

# The audit goes first, since the tests can use its proofs.
test: lint audit pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --exclude release .
	$(BIN)/mypy
	$(BIN)/lint-imports

# This includes nbval, on the source, the release and the graded sample: see tests/test_nbval.py.
pytest: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

audit: $(INSTALLED)
	$(BIN)/eigenlab audit

# These two are slow, and need root on Debian 12: see docs/sandbox.md.
containers:
	.ci/systems build-image
	.ci/systems docker-steps
	.ci/systems gradescope

old-kernels:
	.ci/systems build-image
	.ci/systems old-kernels

hub:  ## a whole round on a real JupyterHub; needs root and npm
	.ci/hub

lab: $(INSTALLED)
	@test -e gradebook.db || $(BIN)/eigenlab release
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab $(LAB_FLAGS)

student: $(INSTALLED)
	@$(BIN)/eigenlab student-copy
	cd student-copy && PATH="$(CURDIR)/$(BIN):$$PATH" jupyter lab $(LAB_FLAGS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.speed $(BENCH_FLAGS)

pins:  ## compile requirements.txt again from pyproject.toml; needs uv
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--custom-compile-command "make pins" --quiet -o requirements.txt

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Eigenlab needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	@echo "Installing into .venv. This takes a few minutes, once."
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -e .
	@touch $@
