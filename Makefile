# `make dev` runs the service and `make test` tests it. docs/contributing.md has the rest.

export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/sbin
export AWS_EC2_METADATA_DISABLED := true
export SAM_CLI_TELEMETRY := 0
# More than the cores of a small machine, since some tests mostly wait for servers to start.
export RUST_TEST_THREADS ?= 4

CONDA := $(firstword $(foreach program,micromamba mamba conda,$(shell command -v $(program))))
CARGO_TEST := cargo test --locked --workspace
SYSTEM_TESTS := $(CARGO_TEST) --test system --

# $(call need,PROGRAM,HOW TO GET IT)
need = @command -v $(1) >/dev/null || { echo "$(1) is missing: $(2)" >&2; exit 1; }

.PHONY: dev build test test-rust test-stack test-build test-client test-pooler soak lint lint-rust lint-scripts bench openapi generate schema edge \
	example test-example test-firefox dist lambdas invoke tools client-tools

# `--workspace` gives each crate the same features as in the tests, so that they reuse this build.
dev: tools
	cargo build --locked --workspace --bin imgpress
	@exec target/debug/imgpress dev $(ARGS)

example: client-tools
	@exec examples/listings/run

build: tools
	cargo build --locked --release --package imgpress

# The stack's tests mostly wait for servers, so they run beside the Rust tests. The browsers get the machine to themselves.
test: client-tools test-build
	$(MAKE) --jobs=2 test-rust test-stack
	$(MAKE) test-client

test-build: tools
	cargo build --locked --workspace --bins --tests

test-rust: test-build
	$(CARGO_TEST)

test-stack: test-build
	tests/stack/run

test-client: client-tools test-build
	tests/client/run

test-firefox: client-tools test-build
	$(call need,firefox-esr,install it with: apt-get install firefox-esr)
	FIREFOX=$$(command -v firefox-esr) tests/client/run tests/client/element.test.js tests/client/shrink.test.js

test-example: client-tools test-build
	tests/client/run tests/client/example.js

test-pooler: tools
	$(call need,pgbouncer,install it with: apt-get install pgbouncer)
	POOLER=pgbouncer $(SYSTEM_TESTS) --skip dev::

soak: tools
	$(call need,jq,install it with: apt-get install jq)
	tests/soak

lint: lint-rust lint-scripts

lint-rust: tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings

lint-scripts: node_modules/installed tools
	$(call need,shellcheck,install it with: apt-get install shellcheck)
	tests/stack/lint
	npm run --silent lint
	shellcheck --external-sources --source-path=SCRIPTDIR $$(git grep --files-with-matches '^#!.*sh$$' -- ':!*.md')

bench: tools
	tests/bench/images/run
	cargo bench --locked --package imgpress --package imgpress-imaging --package imgpress-tests --bench service
	tests/bench/functions/run
	tests/bench/functions/run backlog

openapi: tools
	UPDATE_OPENAPI=1 $(SYSTEM_TESTS) contract::the_committed
	$(MAKE) generate

generate: node_modules/installed
	npm run --silent generate

schema: tools
	UPDATE_SCHEMA=1 $(SYSTEM_TESTS) schema::the_committed

edge: tools
	python3 scripts/embed_edge.py

# cargo-lambda runs Zig as `python3 -m ziglang`. Under make, `python3` is the one in .tools, so both are installed there.
# The linker opens over 200 libraries at once, and macOS allows a process only 256 files unless it asks for more.
lambdas: tools
	$(call need,sam,install it with: pip install aws-sam-cli)
	.tools/bin/python3 -m pip install --quiet --root-user-action ignore cargo-lambda==1.9.2 ziglang==0.17.1
	ulimit -Sn 4096 && sam build

invoke: lambdas
	$(call need,docker,install Docker Engine or Docker Desktop)
	python3 scripts/invoke.py $(FUNCTION) $(EVENT) $(ARGS)

dist: tools
	scripts/dist

tools: .tools/environment.yml
	$(call need,cargo,install Rust from https://rustup.rs)
	$(call need,c++,install a C and C++ compiler with: apt-get install build-essential)

client-tools: tools
	@tests/client/set-up "$(CONDA)"

node_modules/installed: package-lock.json
	npm ci --no-audit --no-fund --silent
	cp package-lock.json $@

.tools/environment.yml: environment.yml
	@[ -n "$(CONDA)" ] || { echo "micromamba or conda is missing: see https://mamba.readthedocs.io" >&2; exit 1; }
	rm -rf .tools
	$(CONDA) env create --yes --quiet --prefix "$(CURDIR)/.tools" --file environment.yml
	cp environment.yml $@
