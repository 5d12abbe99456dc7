# Much more of the OpenCL back end than `make test` covers. Nearly all of its time goes into compiling kernels.
.PHONY: test-opencl

test-opencl: export POCL_KERNEL_CACHE = 0
test-opencl: build-tests venv
	@tools/install_packages.sh packages/ci.txt
	$(BUILD)/tests/kernel_harness --isa opencl --seeds 40
	oclgrind --data-races --check-api --log $(BUILD)/oclgrind.log $(BUILD)/tests/kernel_harness --isa opencl --seeds 20
	! grep -m 20 . $(BUILD)/oclgrind.log
	TOSART_OPENCL_SEED=1 $(RANDOM_GRAPHS) --device opencl --graphs 200
	$(PYTHON) tools/conformance.py "$(BUILD)/tosart reference-model --device=opencl --tune=off --cache=" \
	    --cache $(CONFORMANCE_CACHE) --jobs $(JOBS) --every 20
	TOSART_BUILD=$(BUILD) TOSART_BIT_FLIPS=50 TOSART_ALL_MODELS=1 $(PYTEST) tests/opencl
