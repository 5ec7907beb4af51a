PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
CPP = $(shell find firmware tests -name '*.cpp' -o -name '*.h' -o -name '*.c' | grep -v '/\.')

export PLATFORMIO_SETTING_ENABLE_TELEMETRY = no
export PLATFORMIO_SETTING_CHECK_PLATFORMIO_INTERVAL = 36500
# Tests start hundreds of processes, and each would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint format generate bench campaign soak system-packages

demo: $(READY)
	$(BIN)/looprig demo

test: $(READY) system-packages
	$(BIN)/pytest -n 3 --dist worksteal

lint: $(READY) system-packages
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	clang-format --dry-run --Werror $(CPP)
	@# The other ports need their chips' headers; avr-g++ checks them in the tests.
	cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --inline-suppr \
		--language=c++ --std=c++11 -I firmware/core firmware/core firmware/ports/native tests/firmware

format: $(READY)
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format --quiet
	clang-format -i $(CPP)

generate: $(READY)
	$(BIN)/python -m tests.generated

# `make bench ONLY="loop wheel"` runs some sections alone.
bench: $(READY) system-packages
	$(BIN)/pip install --quiet --group bench
	$(BIN)/python -m tests.bench $(ONLY)

campaign: $(READY)
	$(BIN)/python -m tests.campaign 10000

soak: $(READY)
	$(BIN)/python -m tests.soak 10000000

system-packages:
	@sh .ci/system-packages

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade 'pip>=25.1'
	$(BIN)/pip install --quiet --editable '.[all]' --group dev
	touch $@
