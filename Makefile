PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraints requirements.lock
PYTEST := pytest --numprocesses 3 --dist worksteal --quiet --ignore tests/layout --ignore tests/docling_serve
LOWEST := .servers/lowest

# The tests start hundreds of processes, each of which would compile the project anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test test-lowest test-docling-serve lint simulate chaos power-cut bench fidelity lock

demo: .venv/product
	$(BIN)/docsaga run examples/documents --to out

# The tests that need no root, server or browser.
quick: .venv/dev
	$(BIN)/$(PYTEST) --quick

test: .venv/dev
	tests/servers/install
	$(BIN)/python -m tests.servers.node_packages
	$(BIN)/python -m tests.examples.installing
	$(BIN)/$(PYTEST)

# The same tests, with the lowest versions of docsaga's own dependencies that pyproject.toml allows.
test-lowest: $(BIN)/uv
	tests/servers/install
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --resolution lowest-direct --python $(LOWEST)/bin/python --no-header --no-annotate \
		--output-file $(LOWEST)/constraints.txt pyproject.toml
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(LOWEST)/bin/python \
		--constraints $(LOWEST)/constraints.txt --editable '.[dev]' uv
	$(LOWEST)/bin/python -m tests.servers.node_packages
	$(LOWEST)/bin/python -m tests.examples.installing
	$(LOWEST)/bin/$(PYTEST)

# The server has an environment of its own, since it needs PyTorch.
test-docling-serve: .venv/dev .servers/docling-serve/installed
	$(BIN)/pytest --quiet tests/docling_serve

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check --quiet
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

simulate: .venv/dev
	$(BIN)/python -m tests.simulation
	$(BIN)/python -m tests.simulation.mirror

chaos: .venv/dev
	tests/servers/install
	$(BIN)/python -m tests.chaos $(SEED)

power-cut: .venv/dev
	tests/servers/install
	$(BIN)/python -m tests.power_cut $(SEED)

bench: .venv/dev
	tests/servers/install redis-server
	$(BIN)/python -m benchmarks.everything $(if $(FILES),--files $(FILES))

fidelity: .venv/dev
	tests/servers/install libreoffice
	$(BIN)/python -m benchmarks.fidelity $(if $(SEEDS),--seeds $(SEEDS))

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/product: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/dev: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	touch $@

.servers/docling-serve/installed: tests/docling_serve/requirements.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(@D)/bin/python --requirements $<
	touch $@
