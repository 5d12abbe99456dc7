# Much more of the OpenCL back end than `make test` covers. Nearly all of its time goes into compiling kernels.
INTEL_OPENCL := $(abspath $(BUILD))/intel-opencl

.PHONY: test-opencl test-opencl-driver

test-opencl: build-tests venv $(INTEL_OPENCL)/installed
	@tools/install_packages.sh packages/ci.txt packages/opencl.txt
	oclgrind --data-races --check-api --log $(BUILD)/oclgrind.log $(BUILD)/tests/kernel_harness --isa opencl --seeds 20
	! grep -m 20 . $(BUILD)/oclgrind.log
	POCL_KERNEL_CACHE=0 $(MAKE) test-opencl-driver
	OCL_ICD_VENDORS=$(INTEL_OPENCL)/lib/libintelocl.so $(MAKE) test-opencl-driver
	TOSART_BUILD=$(BUILD) $(PYTEST) tests/opencl/offline_compilers.py
	$(MAKE) bench-gpu GPU_OPTIONS="--networks resnet-8-int8 --tune-seconds 1 --seconds 0.1"

# Whichever driver has the device opencl:0.
test-opencl-driver: build-tests venv
	$(BUILD)/tosart devices
	$(BUILD)/tests/kernel_harness --isa opencl --seeds 40
	TOSART_OPENCL_SEED=1 $(RANDOM_GRAPHS) --device opencl --graphs 200
	$(PYTHON) tools/conformance.py "$(BUILD)/tosart reference-model --device=opencl --tune=off --cache=" \
	    --cache $(CONFORMANCE_CACHE) --jobs $(JOBS) --every 20
	TOSART_BUILD=$(BUILD) TOSART_BIT_FLIPS=50 TOSART_ALL_MODELS=1 $(PYTEST) tests/opencl

$(INTEL_OPENCL)/installed: tests/opencl/intel-requirements.txt | venv
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --ignore-installed --prefix $(@D) -r $<
	touch $@
