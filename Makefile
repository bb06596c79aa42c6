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

# Rebuilds the built-in models and their cards. `make -j2 models` trains both at once.
models: model-violence model-social_networks

LIMITS_violence = --limit wikipedia_schools=3 --limit allsides_news,bbc_news,pt_news,rams=3
LIMITS_social_networks = --limit wikipedia_schools=0.5 --limit logins_and_forums=2

model-%: $(VENV)/.installed
	$(VENV)/bin/lexgate train $(DATA)/pages corpora --category $* --out model/builtin/$*.json \
		--frames web_pages --limit web_pages=0.5 $(LIMITS_$*) --notes corpora/$*.md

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
