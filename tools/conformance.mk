# Arm's conformance cases, at every instruction-set level of this machine. They are kept in $(CONFORMANCE_CACHE).
CONFORMANCE_CACHE ?= $(BUILD)/conformance
CONFORMANCE = $(PYTHON) tools/conformance.py "$(BUILD)/tosart reference-model" --cache $(CONFORMANCE_CACHE) \
    --jobs $(JOBS) $(CONFORMANCE_OPTIONS)

.PHONY: conformance

conformance: all venv
	$(CONFORMANCE) --isa all --seed 1 3 --dims 2,24
	$(CONFORMANCE) --isa all --seed 2 --dims 1,70
	$(CONFORMANCE) --isa all --version 1.1.0-draft
	$(CONFORMANCE) --precise --version 1.0.2 1.1.0-draft
