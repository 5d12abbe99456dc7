.PHONY: test-tflite

TFLITE_SEEDS ?= 200

# The property tests of .tflite operators, with many more seeds than `make test` gives them.
test-tflite: all venv
	TOSART_BUILD=$(BUILD) TOSART_SEEDS=$(TFLITE_SEEDS) $(PYTEST) tests/tflite
