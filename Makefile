# Each target installs what it needs (see packages/). CMake does the building.
BUILD ?= build
VENV ?= .venv
JOBS ?= $(shell nproc)
CMAKE_OPTIONS ?=
PYTHON := $(VENV)/bin/python
PYTEST = $(PYTHON) -m pytest $(PYTEST_OPTIONS)
CTEST = ctest --output-on-failure --no-tests=error --timeout 900 --parallel $(JOBS) $(CTEST_OPTIONS)
SANITIZE := -DCMAKE_C_COMPILER=clang -DTOSART_SANITIZE
MAKEFLAGS += --no-print-directory

sources = $(shell git ls-files --cached --others --exclude-standard $(1))

.PHONY: all run test test-sanitized test-threads test-arm test-musl coverage lint format docs install clean
.PHONY: build-tests test-packages clang-packages venv
.NOTPARALLEL:

all:
	@tools/install_packages.sh packages/build.txt
	cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_OPTIONS)
	cmake --build $(BUILD) --parallel $(JOBS) $(TARGETS:%=--target %)

run: all
	$(BUILD)/classify examples/digits/model.tosa < examples/digits/image.txt

test: build-tests venv
	cd $(BUILD) && $(CTEST)
	TOSART_BUILD=$(BUILD) $(PYTEST)

# The C tests and the command's, built by clang with the address and undefined-behaviour sanitizers.
test-sanitized: clang-packages venv
	$(MAKE) build-tests BUILD=$(BUILD)-asan CMAKE_OPTIONS="$(SANITIZE)=address,undefined $(CMAKE_OPTIONS)"
	cd $(BUILD)-asan && $(CTEST)
	TOSART_BUILD=$(BUILD)-asan $(PYTEST) tests/cli tests/formats -m 'not slow'

test-threads: clang-packages
	$(MAKE) build-tests BUILD=$(BUILD)-tsan TARGETS=test_threads CMAKE_OPTIONS="$(SANITIZE)=thread $(CMAKE_OPTIONS)"
	cd $(BUILD)-tsan && $(CTEST) -R test_threads

# The C tests, the kernel harness and the sample models, cross-compiled and emulated. It shows nothing of speed.
test-arm: $(BUILD)-arm/root/unpacked venv
	@tools/install_packages.sh packages/arm.txt
	$(MAKE) build-tests BUILD=$(BUILD)-arm CMAKE_OPTIONS="-DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake $(CMAKE_OPTIONS)"
	cd $(BUILD)-arm && $(CTEST)
	TOSART_BUILD=$(BUILD)-arm $(PYTEST) tests/cli/test_models.py -m 'not slow'

$(BUILD)-arm/root/unpacked:
	tools/fetch_arm_packages.sh $(@D) libcmocka0 libcmocka-dev libjansson-dev libminizip-dev zlib1g-dev
	touch $@

# The library and its C tests on musl, which shows that nothing outside src/os leans on glibc.
test-musl: $(BUILD)-musl/root/installed
	$(MAKE) build-tests BUILD=$(BUILD)-musl CMAKE_OPTIONS="-DCMAKE_TOOLCHAIN_FILE=cmake/musl.cmake $(CMAKE_OPTIONS)"
	cd $(BUILD)-musl && $(CTEST)

$(BUILD)-musl/root/installed: | test-packages
	@tools/install_packages.sh packages/musl.txt
	tools/build_musl_cmocka.sh $(@D)
	touch $@

coverage:
	@tools/install_packages.sh packages/coverage.txt
	mkdir -p $(BUILD)-coverage && find $(BUILD)-coverage -name '*.gcda' -delete
	$(MAKE) test BUILD=$(BUILD)-coverage CMAKE_OPTIONS="-DCMAKE_BUILD_TYPE=Coverage $(CMAKE_OPTIONS)"
	gcovr $(BUILD)-coverage --filter src/ -j $(JOBS) --sort-uncovered --print-summary --fail-under-line 90 \
	    --txt $(BUILD)-coverage/lines.txt --html-details $(BUILD)-coverage/lines.html

lint: venv
	@tools/install_packages.sh packages/lint.txt
	@clang-format --dry-run --Werror $(call sources,'*.c' '*.h' '*.cpp')
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy $(call sources,'*.py' ':!tests')
	cmake -S . -B $(BUILD) --log-level=WARNING -DTOSART_TESTS=ON $(CMAKE_OPTIONS)
	$(PYTHON) tools/tidy.py $(BUILD)

format: venv
	@tools/install_packages.sh packages/lint.txt
	@clang-format -i $(call sources,'*.c' '*.h' '*.cpp')
	$(VENV)/bin/ruff format .

docs:
	$(MAKE) build-tests TARGETS="operators_page tflite_operators_page"
	$(BUILD)/tflite_operators_page > docs/tflite-operators.md
	$(BUILD)/operators_page > docs/operators.md

install: all
	cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

clean:
	rm -rf $(BUILD) $(addprefix $(BUILD)-,asan tsan fuzz arm musl coverage)

build-tests: test-packages
	$(MAKE) all CMAKE_OPTIONS="-DTOSART_TESTS=ON $(CMAKE_OPTIONS)"

test-packages:
	@tools/install_packages.sh packages/build.txt packages/test.txt

clang-packages:
	@tools/install_packages.sh packages/clang.txt

venv: $(VENV)/installed

$(VENV)/installed: packages/python.txt | test-packages
	test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r packages/python.txt
	touch $@

include bench/bench.mk bench/decoder.mk bench/gpu.mk tools/conformance.mk
include python/python.mk
include tests/opencl/opencl.mk
include tests/fuzz/fuzz.mk
include tests/random_graphs/random_graphs.mk
include tests/tflite/tflite.mk
include tests/scaling/scaling.mk
