# The language model's benchmark. It uses the environments of bench.mk.
DECODERS ?= $(TOSART_MODELS)/decoders
DECODER_TYPES ?= fp32 bf16 a16w8 a8w4 mxfp8 mxfp4
DECODER_CASES ?= $(DECODER_TYPES:%=token-%) $(DECODER_TYPES:%=prefill-%) token-4096-fp32

.PHONY: bench-decoder

bench-decoder: all $(PEERS_VENV)/installed $(DECODER_CASES:%=$(DECODERS)/%/model.tosa)
	$(PEERS_VENV)/bin/python -m bench.decoder --folder $(DECODERS) --build $(BUILD) --json $(BUILD)/bench-decoder.json \
	    $(DECODER_CASES)

$(DECODERS)/%/model.tosa: | $(EXPORT_VENV)/installed
	$(EXPORT_VENV)/bin/python tools/export_decoder.py $(DECODERS) $*
