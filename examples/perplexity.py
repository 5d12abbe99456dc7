#!/usr/bin/env python3
"""Scores a text with SmolLM2-135M twice: in fp32, and with its linear layers in a16w8 as an NPU computes them.

It needs `pip install 'tosart[torch]' transformers tqdm`. ExecuTorch takes seconds to export one linear layer, and there
are 211. So each is built here as the CONV2D and RESCALE that `tosart.torch.convert(layer, samples, "a16w8")` would
give, from the same observers and with the same integers. PyTorch computes the rest in fp32.
"""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tosart
import transformers
from executorch.backends.arm.quantizer import get_symmetric_a16w8_quantization_config
from torch import nn
from tqdm import tqdm

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
CALIBRATION_WINDOWS = 4
A16W8 = get_symmetric_a16w8_quantization_config(is_per_channel=True)


def new_observer(spec: Any) -> Any:
    bounds = {"quant_min": spec.quant_min, "quant_max": spec.quant_max}
    return spec.observer_or_fake_quant_ctr(dtype=spec.dtype, qscheme=spec.qscheme, **bounds)


def quantize(values: torch.Tensor, scale: torch.Tensor, spec: Any) -> torch.Tensor:
    """Every range in a16w8 is symmetric, so there are no zero points."""
    return (values * (1 / scale)).round().clamp(spec.quant_min, spec.quant_max).to(spec.dtype)


class ObservedLinear(nn.Module):
    """Computes in fp32, and notes the ranges of its inputs and outputs."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear
        self.inputs, self.outputs = new_observer(A16W8.input_activation), new_observer(A16W8.output_activation)

    def forward(self, x: torch.Tensor) -> Any:
        return self.outputs(self.linear(self.inputs(x)))


class QuantizedLinear(nn.Module):
    """A linear layer with no bias, on tosart."""

    def __init__(self, observed: ObservedLinear) -> None:
        super().__init__()
        weights = new_observer(A16W8.weight)
        weights(observed.linear.weight)
        weight_scales, _ = weights.calculate_qparams()
        self.input_scale, _ = observed.inputs.calculate_qparams()
        self.output_scale, _ = observed.outputs.calculate_qparams()
        gains = self.input_scale.double() * weight_scales.double() / self.output_scale.double()
        self.model = build_linear(quantize(observed.linear.weight, weight_scales[:, None], A16W8.weight), gains)

    def forward(self, x: torch.Tensor) -> Any:
        rows = quantize(x, self.input_scale, A16W8.input_activation).reshape(-1, 1, 1, x.shape[-1])
        (results,) = self.model.run(rows)
        return torch.from_numpy(results).view(*x.shape[:-1], -1) * self.output_scale


def build_linear(weights: torch.Tensor, gains: torch.Tensor) -> tosart.Model:
    """int16 rows times int8 weights, summed in int48, and scaled to int16 by each channel's gain."""
    fractions, exponents = np.frexp(gains.numpy())
    fractions, carries = np.frexp(np.rint(fractions * 2**15) / 2**15)  # rounding may reach 1
    multipliers, shifts = (fractions * 2**15).astype(np.int16), (15 - exponents - carries).astype(np.int8)

    builder = tosart.Builder()
    channels, depth = weights.shape
    shape = [-1, 1, 1, channels]

    def zero(dtype: str) -> str:
        return builder.constant([0], dtype)

    rows = builder.input("rows", "int16", [-1, 1, 1, depth])
    operands = [rows, builder.constant(weights[:, None, None]), zero("int48"), zero("int16"), zero("int8")]
    sums = builder.op("CONV2D", operands, "int48", shape, pad=[0] * 4, stride=[1, 1], dilation=[1, 1], acc_type="int48")
    operands = [sums, builder.constant(multipliers), builder.constant(shifts), zero("int48"), zero("int16")]
    builder.output(builder.op("RESCALE", operands, "int16", shape, per_channel=True, rounding_mode="single_round"))
    return builder.build()


def perplexity(network: nn.Module, windows: list[torch.Tensor], title: str) -> float:
    loss = 0.0
    for tokens in tqdm(windows, title, unit="window"):
        logits = network(tokens[None, :-1], use_cache=False).logits[0]
        loss += nn.functional.cross_entropy(logits, tokens[1:], reduction="sum").item()
    return math.exp(loss / sum(len(tokens) - 1 for tokens in windows))


def quantize_linear_layers(network: nn.Module, windows: list[torch.Tensor]) -> None:
    names = [name for name, module in network.named_modules() if isinstance(module, nn.Linear)]
    for name in names:
        network.set_submodule(name, ObservedLinear(network.get_submodule(name)))
    perplexity(network, windows, "calibrating")
    for name in tqdm(names, "quantizing", unit="layer"):
        network.set_submodule(name, QuantizedLinear(network.get_submodule(name)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help=f"a UTF-8 file; its first {CALIBRATION_WINDOWS} windows also calibrate")
    parser.add_argument("--window", type=int, default=256, help="the tokens that are scored together (default: 256)")
    arguments = parser.parse_args()
    try:
        text = arguments.text.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {arguments.text}: {error}")
    tokens = torch.tensor(transformers.AutoTokenizer.from_pretrained(NAME)(text, verbose=False).input_ids)
    if len(tokens) < 2 or arguments.window < 1:
        parser.error("the text needs two tokens or more, and the window one or more")
    # Each window also holds the token that follows it.
    windows = [tokens[start : start + arguments.window + 1] for start in range(0, len(tokens) - 1, arguments.window)]

    torch.set_grad_enabled(False)
    network = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    exact = perplexity(network, windows, "fp32")
    quantize_linear_layers(network, windows[:CALIBRATION_WINDOWS])
    quantized = perplexity(network, windows, "a16w8")
    print(f"tokens: {len(tokens)}\nfp32 perplexity: {exact:.3f}\na16w8 perplexity: {quantized:.3f}")


if __name__ == "__main__":
    main()
