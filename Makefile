# Where the peers are. Set PEERS, or any one path, to use binaries that you already have.
PEERS ?= $(CURDIR)/.peers
export REDIS_SERVER ?= $(PEERS)/redis/bin/redis-server
export REDIS_BENCHMARK ?= $(PEERS)/redis/bin/redis-benchmark
export VALKEY_SERVER ?= $(PEERS)/valkey/bin/valkey-server

.PHONY: help run test test-peers test-interop record lint bench peers

help: ## List the targets. ARGS="..." goes to the server, the tests or the benchmark
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: ## Build the tuned binary and serve on port 6379
	cargo run --locked --release -- $(ARGS)

test: ## Run every test that needs no other server
	cargo test --locked -- $(ARGS)

test-peers: ## Compare ringer with Redis, and check the transcripts against Redis
	cargo test --locked --features peers --test peers -- $(ARGS)

test-interop: tests/interop/.venv tests/interop/node_modules ## Run BullMQ, Celery and redis-py on ringer (needs Python and Node.js)
	cargo build --locked
	cd tests/interop && .venv/bin/ruff format --check && .venv/bin/ruff check && .venv/bin/mypy .
	cd tests/interop && .venv/bin/pytest $(ARGS)

tests/interop/.venv: tests/interop/requirements.txt
	python3 -m venv --clear $@
	$@/bin/pip install --quiet --requirement $< || { rm -r $@; exit 1; }

tests/interop/node_modules: tests/interop/package-lock.json
	cd tests/interop && npm ci

record: ## Rewrite from Redis the replies in the transcripts named like TRANSCRIPT=...
	RECORD=1 cargo test --locked --features peers --test peers -- transcripts

lint: ## Check formatting and run clippy
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings

bench: ## Measure ringer, Redis and Valkey side by side (about 7 minutes; ARGS=--help)
	cargo bench --locked --bench compare -- $(ARGS)

peers: $(PEERS)/redis/bin/redis-server $(PEERS)/valkey/bin/valkey-server ## Install Redis 8.8 and Valkey 9.1 into .peers/

$(PEERS)/redis/bin/redis-server:
	$(call install-peer,redis,8.8)

$(PEERS)/valkey/bin/valkey-server:
	$(call install-peer,valkey,9.1)

# Each gets a folder of its own, since Valkey also installs Redis's program names.
define install-peer
@command -v micromamba >/dev/null || { \
	echo "make peers needs micromamba: https://mamba.readthedocs.io"; \
	echo "Or set REDIS_SERVER, REDIS_BENCHMARK and VALKEY_SERVER to binaries that you have."; \
	exit 1; } >&2
micromamba create --yes --quiet --prefix "$(PEERS)/$(1)" --override-channels --channel conda-forge "$(1)-server=$(2)"
endef
