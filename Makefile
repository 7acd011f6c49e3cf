# Everything is installed into .venv. Nothing needs root.
PYTHON ?= python3
BIN := .venv/bin
CORE := Cargo.toml Cargo.lock $(wildcard rust/*/Cargo.toml) $(shell find rust/*/src -name '*.rs')

.PHONY: demo test lint setup

# `make demo URL=https://example.com/ ARGS="--max-pages 100"` crawls that site instead.
demo: .venv/built
	@$(BIN)/fastcrawl $(if $(value URL),run '$(subst ','\'',$(value URL))',demo) $(ARGS)

test: .venv/built .venv/group-test
	cargo test --locked
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/built .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cargo fmt --check
	PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo clippy --locked --all-targets --all-features -- -D warnings

# All that `test` and `lint` download or compile, so that they can then run with no network.
setup: .venv/built .venv/group-test .venv/group-lint
	cargo test --locked --no-run

bench-%: .venv/built .venv/group-bench
	$(BIN)/python benches/$*.py $(ARGS)

.venv/made:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fastcrawl needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

.venv/built: .venv/made pyproject.toml $(CORE)
	@echo "Building fastcrawl. The first time takes a few minutes."
	$(BIN)/python -m pip install --quiet --editable '.[all]'
	$(BIN)/python -m compileall -q python
	@touch $@

.PRECIOUS: .venv/group-%
.venv/group-%: .venv/made pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@
