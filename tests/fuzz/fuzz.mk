# `make fuzz PARSER=tosa DURATION=600` fuzzes one parser for that many seconds, under ASan and UBSan.
# A parser is tests/fuzz/NAME.c, with a NAME_seeds.py that writes its seeds into the folder that it is given.
# The corpus is kept between runs; an input that fails is saved beside it, and `fuzz_NAME FILE` repeats the failure.
PARSER ?= tosa
DURATION ?= 600
PARSERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_FOLDER = $(BUILD)-fuzz/$(PARSER)

.PHONY: fuzz

fuzz: all clang-packages venv
	$(if $(filter $(PARSER),$(PARSERS)),,$(error PARSER must be one of: $(PARSERS)))
	$(MAKE) build-tests BUILD=$(BUILD)-fuzz TARGETS=fuzz_$(PARSER) \
	    CMAKE_OPTIONS="$(SANITIZE)=address,undefined -DTOSART_FUZZ=ON $(CMAKE_OPTIONS)"
	mkdir -p $(FUZZ_FOLDER)/seeds $(FUZZ_FOLDER)/corpus
	PYTHONPATH=tools:tests/support:$(BUILD)/python $(PYTHON) tests/fuzz/$(PARSER)_seeds.py $(FUZZ_FOLDER)/seeds
	$(BUILD)-fuzz/fuzz_$(PARSER) -max_total_time=$(DURATION) -timeout=25 -print_final_stats=1 \
	    -artifact_prefix=$(FUZZ_FOLDER)/ $(FUZZ_OPTIONS) $(FUZZ_FOLDER)/corpus $(FUZZ_FOLDER)/seeds
