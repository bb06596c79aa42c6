# `make run` filters and `make test` tests, from a fresh clone. PYTHON=... chooses the interpreter.
VENV ?= .venv
PYTHON ?= $(shell sh .ci/find-python)
DATA ?= ../shared/data

.PHONY: run test lint models translations

run: $(VENV)/.installed
	$(VENV)/bin/lexgate run $(ARGS)

test: $(VENV)/.installed-dev
	$(VENV)/bin/pytest -q -n auto -m "not exhaustive" $(ARGS)

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# Rebuilds the built-in models and their cards, or only those that ARGS names.
models: $(VENV)/.installed
	$(VENV)/bin/python -m training.pipeline.built_in $(DATA) $(ARGS)

# Adds new texts to the catalogues of translations. ARGS=es starts a catalogue for another language.
translations: $(VENV)/.installed
	$(VENV)/bin/python -m proxy_addon.i18n.extraction $(ARGS)

$(VENV)/pyvenv.cfg:
	@test -n "$(PYTHON)" || { echo "Lexgate needs Python 3.11 or newer, with its venv module." >&2; exit 2; }
	"$(PYTHON)" -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(wildcard */*.pyx */*/*.pyx) | $(VENV)/pyvenv.cfg
	@echo "Installing Lexgate and its libraries into $(VENV). The first time, this takes about two minutes."
	$(VENV)/bin/python -m pip install --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml $(wildcard */*.pyx */*/*.pyx) | $(VENV)/pyvenv.cfg
	@echo "Installing Lexgate and its test tools into $(VENV). The first time, this takes a few minutes."
	$(VENV)/bin/python -m pip install --editable '.[dev]'
	@touch $(VENV)/.installed $@
