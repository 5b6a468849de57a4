PYTHON ?= python3
BIN := .venv/bin

OLDEST := .venv/oldest

.PHONY: run test test-oldest lint bench

run: .venv/.run
	$(BIN)/rulesys eval liver --patient examples/patient.yaml --explain

test: .venv/.test
	$(BIN)/python -m pytest -q -n auto

# The oldest Python and libraries that pyproject.toml allows. First the wheel runs outside the
# checkout; then come the tests that lean most on libraries, after a plain install as in the README.
test-oldest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python 3.11 $(OLDEST)
	$(BIN)/uv build --quiet --out-dir $(OLDEST)/dist
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct \
		--requirement pyproject.toml --extra test $(OLDEST)/dist/*.whl
	$(OLDEST)/bin/pytest -q tests/test_install.py
	$(OLDEST)/bin/pytest -q -n auto --disable-warnings tests/cli tests/formats tests/editor \
		tests/service tests/studies tests/validation tests/test_frozen.py tests/test_entry_points.py

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench .venv/peers/.made
	PEERS_PYTHON=$(CURDIR)/.venv/peers/bin/python $(BIN)/python -m benchmarks

.venv/peers/.made: benchmarks/peers.txt | $(BIN)/python
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --requirement $<
	$(BIN)/python -m pip install --quiet --no-deps pyfuzzylite  # it would hold NumPy back
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet "uv>=0.8"

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
