PYTHON ?= python3
VENV ?= .venv
CONFIG ?= $(wildcard config.toml)
BIN := $(VENV)/bin
EVERYTHING := local,charts,documents,embeddings,mcp,postgres,voice,dev

.PHONY: run test lint translations bench real-servers real-bots

# Set-up writes to standard error, so that a piped chat's output is the replies alone.
run: $(VENV)/.local
	@exec $(BIN)/longthread run $(if $(CONFIG),--config "$(CONFIG)")

test: $(VENV)/.$(EVERYTHING)
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.$(EVERYTHING)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Brings the catalogues up to date with the source, and lists what is left to translate.
translations: $(VENV)/.dev
	@$(BIN)/python -m bot.texts.catalogues

# Options go in BENCH, such as BENCH="--only cpu --peers longthread". --help lists them.
bench: $(VENV)/.dev
	@$(BIN)/python -m benchmarks.bench $(BENCH)

# Needs ollama and llama-server on PATH. Options go in REAL, such as REAL="--servers ollama".
real-servers: $(VENV)/.$(EVERYTHING)
	@$(BIN)/python -m benchmarks.real_servers $(REAL)

# Needs Node.js 24 on PATH for OpenClaw. Options go in BOTS, such as BOTS="--bots nanobot".
real-bots: $(VENV)/.$(EVERYTHING)
	@$(BIN)/python -m benchmarks.moving_in $(BOTS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Longthread needs Python 3.11 or newer. Try: make PYTHON=python3.11")'
	@$(PYTHON) -m venv $(VENV) >&2

# A stamp file per set of extras.
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV) ..." >&2
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]" >&2 </dev/null
	@touch "$@"
