# Many more random graphs than `make test` runs. Failures are left, shrunk, in $(BUILD)/failed_graphs.
GRAPHS ?= 100000
RANDOM_GRAPHS = $(BUILD)/random_graphs --output $(BUILD)/failed_graphs $(GRAPH_OPTIONS)

.PHONY: random-graphs

random-graphs:
	$(MAKE) build-tests TARGETS=random_graphs
	$(RANDOM_GRAPHS) --graphs $(GRAPHS)
