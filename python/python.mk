# The wheel, and tests of it as users install it. They need PyPI and take several minutes, so `make test` leaves them out.
WHEEL_VENV ?= .venv-wheel

.PHONY: wheel test-wheel

# The wheel is built from the sdist. auditwheel refuses one that needs more than the C library, and gives it its tag.
wheel: $(WHEEL_VENV)/installed
	rm -rf dist
	$(WHEEL_VENV)/bin/python -m build
	PATH="$(abspath $(WHEEL_VENV))/bin:$$PATH" auditwheel repair --wheel-dir dist dist/*-linux_*.whl
	rm dist/*-linux_*.whl

test-wheel: wheel $(EXPORT_VENV)/installed
	TOSART_EXPORT_PYTHON=$(abspath $(EXPORT_VENV))/bin/python $(WHEEL_VENV)/bin/python -m pytest $(PYTEST_OPTIONS) tests/installed

$(WHEEL_VENV)/installed: tests/installed/requirements.txt | test-packages
	test -x $(@D)/bin/pip || python3 -m venv $(@D)
	$(@D)/bin/python $(PIP_INSTALL) -r $<
	touch $@
