# Each target does its own set-up. All that it needs is Python 3.11 or later.

PYTHON ?= python3
VENV ?= .venv
TESTS ?=
SEEDS ?= 6

BIN := $(VENV)/bin
# "uv pip" works too, and is several times quicker, but it does not read pip's settings.
VENV_PIP ?= $(BIN)/python -m pip --disable-pip-version-check
INSTALL = VIRTUAL_ENV=$(VENV) $(VENV_PIP) install --quiet --no-compile
# If the environment is active, python3 is inside it, and could not remake it.
BASE_PYTHON = "$$($(PYTHON) -c 'import os, sys; print(os.path.realpath(sys.executable))')"
TOO_OLD := costfa needs Python 3.11 or later, and '$(PYTHON)' is older or does not run. \
Name another, as in: make $(or $(MAKECMDGOALS),demo) PYTHON=python3.12

# Python compiles a module when it is first imported. It must keep the result, or else every
# process that a test starts compiles scikit-learn again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-sweep test-oldest test-recipes test-everywhere lint docs format clean

demo: $(VENV)/.run
	$(BIN)/costfa demo

# The two workers fill two cores, so each gets one thread.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 \
		$(BIN)/python -m pytest -q -n 2 --dist worksteal $(TESTS)

test-sweep:
	COSTFA_TEST_SEEDS=$(SEEDS) $(MAKE) test

# The oldest releases have no wheels for a Python after 3.12.
test-oldest:
	$(MAKE) $(VENV)-oldest/.made VENV=$(VENV)-oldest
	$(VENV)-oldest/bin/python .ci/lower_bounds.py > $(VENV)-oldest/bounds.txt
	$(MAKE) test VENV=$(VENV)-oldest PINS="--constraint $(VENV)-oldest/bounds.txt"

# Spark, Dask and MLflow are large, so they get an environment of their own. Spark needs Java 17.
test-recipes:
	$(MAKE) $(VENV)-recipes/.recipes VENV=$(VENV)-recipes
	COSTFA_TEST_RECIPES=1 OMP_NUM_THREADS=1 $(VENV)-recipes/bin/python -m pytest -q \
		--confcutdir tests/recipes tests/recipes $(TESTS)

test-everywhere:
	COSTFA_TEST_SEEDS=$(SEEDS) bash .ci/run --all-tests

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# It always builds afresh, since an unchanged page's links can break too. Any warning fails it.
docs: $(VENV)/.docs
	rm -rf build/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site . build/docs
	cp build/docs/README.html build/docs/index.html

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

clean:
	rm -rf build dist .*_cache .hypothesis
	if [ -f $(VENV)/.made ]; then rm -rf $(VENV); fi
	if [ -f $(VENV)-oldest/.made ]; then rm -rf $(VENV)-oldest; fi
	if [ -f $(VENV)-recipes/.made ]; then rm -rf $(VENV)-recipes; fi

# --clear empties the folder, so it is given only for one that this rule made.
$(VENV)/.made: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "$(TOO_OLD)" >&2; exit 1; }
	$(BASE_PYTHON) -m venv $(if $(wildcard $@),--clear) $(VENV)
	@touch $@

$(VENV)/.run: $(VENV)/.made
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.docs: $(VENV)/.made
	$(INSTALL) --editable '.[docs]'
	@touch $@ $(VENV)/.run

$(VENV)/.recipes: $(VENV)/.made tests/recipes/requirements.txt
	$(INSTALL) --editable '.[test]' --requirement tests/recipes/requirements.txt
	@touch $@

$(VENV)/.dev: $(VENV)/.made
	$(INSTALL) --editable '.[dev]' $(PINS)
	@touch $@ $(VENV)/.run
