# The OpenCL device beside all of the CPU's cores. It fetches nothing, so it takes whichever Python has NumPy.
GPU_PYTHON ?= $(firstword $(wildcard $(PYTHON)) python3)

.PHONY: bench-gpu

bench-gpu: all
	PYTHONPATH=$(BUILD)/python $(GPU_PYTHON) -m bench.gpu $(GPU_OPTIONS)
