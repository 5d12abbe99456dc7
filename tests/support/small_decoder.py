"""A decoder's attention as ExecuTorch spells it, in any size, with NumPy's version beside it."""

from dataclasses import dataclass

import numpy as np
from tosa_writer import Graph


@dataclass
class Attention:
    """Takes a query, a new key and value, their positions and then any cache. Gives the result and then any cache.

    The cache is "inputs", "variables" or "growing". A growing one has no positions, and `slots` of -1.
    """

    cache: str
    slots: int
    heads: int = 2  # of keys and values
    sharing: int = 3  # queries for each of those
    size: int = 16
    tokens: int = 1

    def op(self, op, inputs, shape, **fields):
        return self.graph.op(op, inputs, "fp32", shape, **fields)

    def reshape(self, x, shape):
        return self.op("RESHAPE", [x, self.graph.const("shape", shape)], shape)

    def updated(self, cache, new, positions):
        heads, slots, size = self.heads, self.slots, self.size
        if self.cache == "growing":
            return self.op("CONCAT", [cache, new], [1, heads, -1, size], axis=2)
        table = self.op("TRANSPOSE", [cache], [slots, 1, heads, size], perms=[2, 0, 1, 3])
        rows = self.op("TRANSPOSE", [new], [self.tokens, 1, heads, size], perms=[2, 0, 1, 3])
        flat = [1, slots, heads * size]
        operands = [self.reshape(table, flat), positions, self.reshape(rows, [1, self.tokens, heads * size])]
        table = self.reshape(self.op("SCATTER", operands, flat), [slots, 1, heads, size])
        return self.op("TRANSPOSE", [table], [1, heads, slots, size], perms=[1, 2, 0, 3])

    def shared(self, cache):
        single = self.reshape(cache, [1, self.heads, 1, self.slots, self.size])
        multiples = self.graph.const("shape", [1, 1, self.sharing, 1, 1])
        return self.op("TILE", [single, multiples], [1, self.heads, self.sharing, self.slots, self.size])

    def save(self, path):
        graph = self.graph = Graph()
        batches, whole = self.heads * self.sharing, [1, self.heads, self.slots, self.size]
        query = graph.input("query", "fp32", [batches, self.tokens, self.size])
        news = [graph.input(name, "fp32", [1, self.heads, self.tokens, self.size]) for name in ("key", "value")]
        positions = None if self.cache == "growing" else graph.input("positions", "int32", [1, self.tokens])
        caches = []
        for name, new in zip(("keys", "values"), news, strict=True):
            if self.cache == "variables":
                variable = graph.tensor(name, "fp32", whole, variable=True, variable_name=name)
                graph.node(
                    "IDENTITY", [self.updated(self.op("IDENTITY", [variable], whole), new, positions)], [variable]
                )
                caches.append(self.op("IDENTITY", [variable], whole))
            else:
                caches.append(self.updated(graph.input(name, "fp32", whole), new, positions))
        keys, values = map(self.shared, caches)
        keys = self.op("TRANSPOSE", [keys], [1, self.heads, self.sharing, self.size, self.slots], perms=[0, 1, 2, 4, 3])
        zeros, lines = [graph.const("fp32", [0])] * 2, [batches, self.tokens, self.slots]
        scores = self.op("MATMUL", [query, self.reshape(keys, [batches, self.size, self.slots]), *zeros], lines)
        operands = [self.op("TANH", [scores], lines), self.reshape(values, [batches, self.slots, self.size]), *zeros]
        result = self.op("MATMUL", operands, [batches, self.tokens, self.size])
        return graph.save(path, [result] if self.cache == "variables" else [result, *caches])

    def sample(self, random):
        """A query, a key and a value."""
        shapes = [(self.heads * self.sharing, self.tokens, self.size)] + [(1, self.heads, self.tokens, self.size)] * 2
        return [random.normal(size=shape).astype(np.float32) for shape in shapes]

    def expected(self, query, keys, values):
        """From the cache as it is after the update."""
        keys, values = (np.repeat(cache[0].astype(np.float64), self.sharing, axis=0) for cache in (keys, values))
        return np.tanh(query @ keys.transpose(0, 2, 1)) @ values
