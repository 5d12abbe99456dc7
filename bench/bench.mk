# Benchmarks. The peers and the exporter each get a virtual environment, since they want different tosa-tools.
PEERS_VENV ?= .venv-peers
EXPORT_VENV ?= .venv-export
export TOSART_MODELS ?= $(HOME)/.cache/tosart-models

BENCH_NETWORKS ?= mobilenet-v2 resnet-18 resnet-50 deit-tiny minilm unet speech dilated narrow windowed batch-of-32
BENCH_MODELS ?= $(BENCH_NETWORKS:%=%-fp32) $(BENCH_NETWORKS:%=%-int8) mobilenet-v2-int16 resnet-18-int16
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: bench bench-tflite bench-docs bench-python

BENCH_FILES = $(BENCH_MODELS:%=$(TOSART_MODELS)/%/model.tosa) \
    $(patsubst %,$(TOSART_MODELS)/%/peer.xml,$(filter %-int8,$(BENCH_MODELS)))

bench: bench-tflite bench-decoder $(BENCH_FILES)
	$(PEERS_VENV)/bin/python -m bench --build $(BUILD) --json $(BUILD)/bench.json --svg $(BUILD)/speed.svg $(BENCH_OPTIONS)
	PYTHONPATH=$(BUILD)/python $(PEERS_VENV)/bin/python -m bench.check_cost

bench-tflite: all $(PEERS_VENV)/installed
	$(PEERS_VENV)/bin/python -m bench.tflite --build $(BUILD) --json $(BUILD)/bench-tflite.json

# Puts the latest results into the manual and the README's chart.
bench-docs:
	$(PEERS_VENV)/bin/python -m bench --load $(BUILD)/bench.json --markdown docs/performance.md --svg docs/speed.svg
	$(PEERS_VENV)/bin/python -m bench.tflite --load $(BUILD)/bench-tflite.json --markdown docs/performance.md
	$(PEERS_VENV)/bin/python -m bench.decoder --load $(BUILD)/bench-decoder.json --markdown docs/language-models.md

bench-python: all $(EXPORT_VENV)/installed
	PYTHONPATH=$(BUILD)/python $(EXPORT_VENV)/bin/python -m bench.python_api
	PYTHONPATH=$(BUILD)/python:tools $(EXPORT_VENV)/bin/python -m bench.drop_in

$(TOSART_MODELS)/%/model.tosa: | $(EXPORT_VENV)/installed
	$(EXPORT_VENV)/bin/python tools/export_models.py $(TOSART_MODELS) $*

$(TOSART_MODELS)/%-int8/peer.xml: $(TOSART_MODELS)/%-fp32/model.tosa $(TOSART_MODELS)/%-int8/model.tosa | $(PEERS_VENV)/installed
	$(PEERS_VENV)/bin/python -m bench.quantize_for_openvino $(<D) $(@D)

$(PEERS_VENV)/installed: bench/requirements.txt bench/requirements-no-deps.txt | test-packages
	test -x $(@D)/bin/pip || python3 -m venv $(@D)
	$(@D)/bin/python $(PIP_INSTALL) -r bench/requirements.txt
	$(@D)/bin/python $(PIP_INSTALL) --no-deps -r bench/requirements-no-deps.txt
	touch $@

$(EXPORT_VENV)/installed: tools/export-requirements.txt | test-packages
	test -x $(@D)/bin/pip || python3 -m venv $(@D)
	$(@D)/bin/python $(PIP_INSTALL) -r $<
	touch $@
