# Each target installs what it needs (see packages/). CMake does the building.
BUILD ?= build
VENV ?= .venv
JOBS ?= $(shell nproc)
CMAKE_OPTIONS ?=
PYTHON := $(VENV)/bin/python
MAKEFLAGS += --no-print-directory

sources = $(shell git ls-files --cached --others --exclude-standard $(1))

.PHONY: all run test lint format install clean build-tests test-packages venv
.NOTPARALLEL:

all:
	@tools/install_packages.sh packages/build.txt
	cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_OPTIONS)
	cmake --build $(BUILD) --parallel $(JOBS)

run: all
	$(BUILD)/classify examples/digits/model.tosa < examples/digits/image.txt

test: build-tests venv
	cd $(BUILD) && ctest --output-on-failure --parallel $(JOBS)
	TOSART_BUILD=$(BUILD) $(PYTHON) -m pytest $(PYTEST_OPTIONS)

lint: venv
	@tools/install_packages.sh packages/ci.txt
	@clang-format --dry-run --Werror $(call sources,'*.c' '*.h')
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy $(call sources,'*.py' ':!tests')
	cmake -S . -B $(BUILD) --log-level=WARNING -DTOSART_TESTS=ON $(CMAKE_OPTIONS)
	run-clang-tidy -quiet -p $(BUILD) -j $(JOBS) > $(BUILD)/clang-tidy.log 2>&1 || \
	    { grep -A3 -E '(error|warning):' $(BUILD)/clang-tidy.log; exit 1; }

format: venv
	@tools/install_packages.sh packages/ci.txt
	@clang-format -i $(call sources,'*.c' '*.h')
	$(VENV)/bin/ruff format .

install: all
	cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

clean:
	rm -rf $(BUILD)

build-tests: test-packages
	$(MAKE) all CMAKE_OPTIONS="-DTOSART_TESTS=ON $(CMAKE_OPTIONS)"

test-packages:
	@tools/install_packages.sh packages/build.txt packages/test.txt

venv: $(VENV)/installed

$(VENV)/installed: packages/python.txt | test-packages
	test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r packages/python.txt
	touch $@

include bench/bench.mk
