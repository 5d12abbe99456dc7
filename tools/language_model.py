"""SmolLM2 in a form that exports whole: the cache of keys and values is ordinary inputs and outputs."""

from __future__ import annotations

from typing import Any

import torch
import transformers
from torch import nn

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
MASKED = -1e4


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, source: Any, config: Any) -> None:
        super().__init__()
        self.attention, self.mlp = source.self_attn, source.mlp
        self.norms = nn.ModuleList([source.input_layernorm, source.post_attention_layernorm])
        self.head_size = config.hidden_size // config.num_attention_heads
        self.sharing = config.num_attention_heads // config.num_key_value_heads

    def heads(self, x: Any) -> Any:
        return x.view(1, x.shape[1], -1, self.head_size).transpose(1, 2)

    def shared(self, x: Any) -> Any:
        return x[:, :, None].expand(-1, -1, self.sharing, -1, -1).flatten(1, 2)

    def forward(self, x: Any, cos: Any, sin: Any, mask: Any, positions: Any, keys: Any, values: Any) -> Any:
        def rotated(x: Any) -> Any:
            low, high = x.chunk(2, -1)
            return x * cos + torch.cat([-high, low], -1) * sin

        def updated(cache: Any, new: Any) -> Any:
            return torch.ops.aten.index_put(cache, [None, None, positions], new)

        y = self.norms[0](x)
        query = rotated(self.heads(self.attention.q_proj(y)))
        keys = updated(keys, rotated(self.heads(self.attention.k_proj(y))))
        values = updated(values, self.heads(self.attention.v_proj(y)))
        scores = query @ self.shared(keys).transpose(2, 3) * self.head_size**-0.5
        weights = (scores + mask).softmax(-1)
        x = x + self.attention.o_proj((weights @ self.shared(values)).transpose(1, 2).flatten(2))
        return x + self.mlp(self.norms[1](x)), keys, values


class Decoder(nn.Module):  # type: ignore[misc]
    """The first `layers` layers and `words` words. It takes tokens, their positions, a mask and the cache."""

    def __init__(self, layers: int, words: int, slots: int) -> None:
        super().__init__()
        source = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
        self.slots = slots
        self.embedding = nn.Embedding.from_pretrained(source.model.embed_tokens.weight[:words].clone())
        self.layers = nn.ModuleList(Layer(layer, source.config) for layer in source.model.layers[:layers])
        self.norm = source.model.norm
        self.head = nn.Linear(source.config.hidden_size, words, bias=False)
        self.head.weight.data = self.embedding.weight.data.clone()
        every_position = torch.arange(slots)
        cos, sin = source.model.rotary_emb(self.head.weight, every_position[None])
        self.cos, self.sin = (nn.Embedding.from_pretrained(table[0]) for table in (cos, sin))
        self.cache_shape = (1, source.config.num_key_value_heads, slots, self.layers[0].head_size)

    def forward(self, tokens: Any, positions: Any, mask: Any, *cache: Any) -> Any:
        x, cos, sin = self.embedding(tokens), self.cos(positions), self.sin(positions)
        updated = []
        for layer, keys, values in zip(self.layers, cache[::2], cache[1::2], strict=True):
            x, keys, values = layer(x, cos, sin, mask, positions, keys, values)
            updated += [keys, values]
        return self.head(self.norm(x)), *updated

    def sample(self, length: int) -> tuple[Any, ...]:
        """`length` random tokens after 100 others."""
        tokens = torch.randint(self.head.out_features, (1, length), dtype=torch.int32)
        cache = [torch.randn(self.cache_shape) for _ in range(2 * len(self.layers))]
        positions = torch.arange(100, 100 + length, dtype=torch.int32)
        mask = (torch.arange(self.slots) > positions[:, None]) * MASKED
        return tokens, positions, mask, *cache
