.PHONY: bench-scaling

bench-scaling:
	$(MAKE) build-tests TARGETS=scaling
	$(BUILD)/scaling
