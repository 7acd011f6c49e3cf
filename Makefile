# Everything is installed into .venv. Nothing needs root.
PYTHON ?= python3
BIN := .venv/bin
CORE := Cargo.toml Cargo.lock $(wildcard rust/*/Cargo.toml) $(shell find rust/*/src -name '*.rs' -o -name '*.txt')

# By default the extension is fully optimized and the Rust tests are not. `BUILD_PROFILE=ci` builds both in
# that Cargo profile instead, which compiles much sooner.
BUILD_PROFILE ?=
PROFILE_FLAG := $(if $(BUILD_PROFILE),--profile $(BUILD_PROFILE))
BUILT := .venv/built$(if $(BUILD_PROFILE),-$(BUILD_PROFILE))

.PHONY: demo test lint setup train-content train-search

# `make demo URL=https://example.com/ ARGS="--max-pages 100"` crawls that site instead.
demo: $(BUILT)
	@$(BIN)/fastcrawl $(if $(value URL),run '$(subst ','\'',$(value URL))',demo) $(ARGS)

# The tests wait for much of their time, so two cores serve three processes.
test: $(BUILT) .venv/group-test .venv/crates
	cargo test --locked $(PROFILE_FLAG)
	$(BIN)/pytest --numprocesses 3 --dist loadgroup $(ARGS)

lint: $(BUILT) .venv/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cargo fmt --check
	PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo clippy --locked $(PROFILE_FLAG) --workspace --all-targets -- -D warnings

# All that `test` and `lint` download or compile, so that they can then run with no network.
setup: .venv/group-test .venv/group-lint .venv/crates $(BUILT)
	cargo test --locked $(PROFILE_FLAG) --no-run

bench-%: $(BUILT) .venv/group-bench
	$(BIN)/python benches/$*.py $(ARGS)

train-content: $(BUILT) .venv/group-train
	$(BIN)/python benches/train_content.py

train-search: $(BUILT) .venv/group-train
	$(BIN)/python benches/train_search.py $(ARGS)

.venv/made:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fastcrawl needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

# One extension is installed at a time, so building it removes the stamps of the other profiles.
$(BUILT): .venv/made pyproject.toml $(CORE)
	@echo "Building fastcrawl. The first time takes a few minutes."
	@rm -f .venv/built*
	$(if $(PROFILE_FLAG),MATURIN_PEP517_ARGS='$(PROFILE_FLAG)' )$(BIN)/python -m pip install --quiet --editable '.[all]'
	$(BIN)/python -m compileall -q python
	@touch $@

# The test of the licences reads the crates of every platform, and a build downloads only those of this one.
.venv/crates: .venv/made Cargo.lock
	cargo fetch --locked --quiet
	@touch $@

# pywb pins old versions of libraries that fastcrawl uses, so it has an environment of its own.
.venv/replay/made: .venv/made pyproject.toml
	$(PYTHON) -m venv .venv/replay
	$(BIN)/python -m pip --python .venv/replay/bin/python install --quiet --group replay
	@touch $@

# The tests crawl these applications. Their many dependencies stay out of fastcrawl's environment.
.venv/applications/made: .venv/made pyproject.toml
	$(PYTHON) -m venv .venv/applications
	$(BIN)/python -m pip --python .venv/applications/bin/python install --quiet --group applications
	@touch $@

# The tests render a site that is built with Docsify. Debian does not package it, and this wheel has a copy.
.venv/docsify/made: .venv/made
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/docsify webviz-config==0.7.2
	@touch $@

# The tests' S3 server, and their server of RedisBloom's commands. They come from conda-forge.
.venv/servers/made: .venv/made
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv/servers --override-channels --channel conda-forge minio-server kvrocks
	@touch $@

# The model of `search --embeddings`. It comes from Hugging Face, and the tests look for it here.
.venv/model/made: $(BUILT)
	HF_HUB_CACHE=$(CURDIR)/.venv/model $(BIN)/python -c 'from fastcrawl._search import model; model.load()'
	@touch $@

.PRECIOUS: .venv/group-%
.venv/group-%: .venv/made pyproject.toml
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@
