PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin
READY := .venv/ready
PYTEST := $(BIN)/python -m pytest
PARALLEL_PYTEST := OMP_NUM_THREADS=1 $(PYTEST) -n auto --maxprocesses 4 --dist loadscope

.PHONY: lab test lint test-real test-browser test-deep test-install notebooks html benchmarks

lab: $(READY)
	$(BIN)/mammolab lab $(ARGS)

test: $(READY)
	$(PARALLEL_PYTEST) --nbval --nbval-current-env

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python scripts/check_docstrings.py

# DATA is a folder with all-mias.tar.gz, ddsm-masses/ and cbis-ddsm-layout/.
test-real: $(READY)
	MAMMOLAB_REAL_DATA="$(abspath $(DATA))" $(PYTEST) -m real_data tests
	MAMMOLAB_NOTEBOOK_DATA="$(abspath $(DATA))" $(PARALLEL_PYTEST) \
		--nbval-lax --nbval-current-env notebooks tests/test_notebooks.py

test-browser: $(READY)
	$(PYTEST) -m browser tests

# On Linux, install PyTorch's CPU build in .venv first, or pip may fetch gigabytes of CUDA.
test-deep: $(READY)
	$(BIN)/python -m pip install --quiet -c constraints.txt "$(TORCH)" -e ".[deep]"
	$(PYTEST) -m deep tests

test-install: $(READY)
	$(PYTEST) -m install tests

notebooks: $(READY)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python scripts/refresh_notebooks.py

html: $(READY)
	$(BIN)/python scripts/export_html.py site

benchmarks: $(READY)
	MAMMOLAB_DATA="$(abspath $(DATA))" $(BIN)/python -m benchmarks $(ONLY)

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"mammolab needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
