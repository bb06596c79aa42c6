# `make run` filters and `make test` tests, from a fresh clone. PYTHON=... chooses the interpreter.
VENV ?= .venv
PYTHON ?= $(shell sh .ci/find-python)
DATA ?= ../shared/data

.PHONY: run test lint models

run: $(VENV)/.installed
	$(VENV)/bin/lexgate run $(ARGS)

test: $(VENV)/.installed-dev
	$(VENV)/bin/pytest -q -n auto $(ARGS)

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

models: $(VENV)/.installed
	for category in violence social_networks; do \
		$(VENV)/bin/lexgate train $(DATA)/pages --category $$category --out model/builtin/$$category.json || exit; \
	done

$(VENV)/pyvenv.cfg:
	@test -n "$(PYTHON)" || { echo "Lexgate needs Python 3.11 or newer, with its venv module." >&2; exit 2; }
	"$(PYTHON)" -m venv $(VENV)

$(VENV)/.installed: pyproject.toml model/text/_loops.pyx | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml model/text/_loops.pyx | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --editable '.[dev]'
	@touch $(VENV)/.installed $@
