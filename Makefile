PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: demo ui test lint

demo: .venv/ollama.installed
	$(BIN)/folkmoot run "When does the library open at the Corn Exchange?" --source examples/library-move --yes

ui: .venv/ollama.installed
	$(BIN)/folkmoot ui --source examples/library-move

test: .venv/test.installed
	$(BIN)/pytest -n 2 -m "not real"
	$(BIN)/pytest -m real

lint: .venv/test.installed .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright --pythonpath $(BIN)/python

.venv/%.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Folkmoot needs Python 3.14 or newer: make PYTHON=python3.14")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[$*]"
	@touch $@
