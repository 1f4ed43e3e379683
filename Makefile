PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test lint benchmark validation generated

report: .venv/installed
	$(BIN)/snakemake --cores 8

test: .venv/installed-dev
	$(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/mypy

benchmark: .venv/installed
	$(BIN)/python -m benchmarks

validation: .venv/installed-dev
	$(BIN)/pytest -n auto -m slow
	$(BIN)/python -m validation

# Run this after changing a plan's model or adding an example.
generated: .venv/installed
	$(BIN)/python tools/keys.py
	git ls-files config data > tools/examples.txt

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("histborrow needs Python 3.11 or later. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	$(BIN)/python -m histborrow.report.pango
	touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@
