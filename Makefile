PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: up install test bench lint lock

up: $(INSTALLED)
	@exec $(BIN)/reins up $(ARGS)

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m tests.benchmarks $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/reins makemigrations --check --dry-run

# Later versions have no wheel for Intel Macs.
CONSTRAINT := cryptography<49; sys_platform == 'darwin' and platform_machine == 'x86_64'

# Keeps the pins that still fit. ARGS=--upgrade moves them all.
lock: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	echo "$(CONSTRAINT)" | $(BIN)/uv pip compile pyproject.toml --constraints - --quiet --extra dev --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make lock" --output-file requirements.txt $(ARGS)

$(INSTALLED): pyproject.toml requirements.txt | $(BIN)/pip
	@echo "Installing Python packages into .venv"
	$(BIN)/python -m pip install --disable-pip-version-check --no-deps --requirement requirements.txt
	$(BIN)/python -m pip install --disable-pip-version-check --no-deps --quiet --editable .
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Reins needs Python 3.11 or later, but $(PYTHON) is $$($(PYTHON) -V >/dev/null 2>&1 && $(PYTHON) -V 2>&1 || echo missing)."; \
		echo "Install a newer one and name it, as in: make $(or $(MAKECMDGOALS),up) PYTHON=python3.12"; exit 1; } >&2
	$(PYTHON) -m venv .venv
