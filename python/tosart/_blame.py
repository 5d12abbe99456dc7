"""Which layers of a quantized model cost it its accuracy."""

from __future__ import annotations

import importlib
import itertools
import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._program import Specialization
from .errors import InvalidArgumentError
from .model import Model, _as_arguments, load
from .tensors import Array

SHOWN_LAYERS = 10


@dataclass(frozen=True)
class Layer:
    """Each SQNR is in dB, and infinite where there is no error."""

    name: str  # its module's, if either model tells
    source: str  # such as "conv2d, resnet.py:96"
    cause: str | None  # None unless it is to blame
    advice: str  # the cause and the remedy in a line
    harm: float  # its share of the error at the outputs
    charged_to: str  # an earlier layer whose outlier channel causes its error, and whose harm includes it
    output_sqnr: float  # of the model, if this layer alone were quantized
    own_sqnr: float  # against the float layer on the same inputs
    accumulated_sqnr: float  # against the float model
    clipped: float  # the share of its values that lie outside its range
    levels: list[int] = field(repr=False)  # the integers that each channel spans
    median_levels: int
    op: str | None  # None for an input
    position: int  # in the order of computation
    tensor: str
    float_tensor: str
    type: str
    scale: float
    zero_point: int
    is_scale_fitted: bool


@dataclass(frozen=True)
class BlameReport:
    sample_count: int
    output_sqnr: float  # NaN if the last layer has no partner
    layers: list[Layer]  # those to blame first, and the more harmful before the less
    unpaired: list[str]  # quantized tensors whose error counts towards the next layer

    @property
    def blamed(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.cause]

    def __str__(self) -> str:
        shown = self.layers[:SHOWN_LAYERS]
        width = max((len(layer.name) for layer in shown), default=0)
        lines = [
            f"{layer.name:{width}}  harm {layer.harm:6.1%}  own SQNR {layer.own_sqnr:4.1f} dB  {layer.source}".rstrip()
            for layer in shown
        ]
        is_known = not math.isnan(self.output_sqnr)
        lines.append(f"output SQNR: {self.output_sqnr:.1f} dB" if is_known else "the last layer is unpaired")
        lines += [f"{layer.name}: {layer.advice}" for layer in self.blamed] or ["no layer is to blame"]
        return "\n".join(lines)


def blame(
    float_model: Any,
    quantized_model: Any,
    samples: Iterable[Any],
    *,
    input_scale: float | None = None,
    threads: int | None = None,
) -> BlameReport:
    """Ranks the layers of a quantized model by their harm to its outputs, as `tosart blame` does.

    Each model is a path, bytes, a Model or what `tosart.torch.convert` returns; the float one may also be the original
    nn.Module. `samples` are real values as `Model.map` takes them, all of one shape, and are read once.
    `input_scale` is for a quantized input whose file records none, and is fitted by default.
    """
    quantized = _open(quantized_model)
    given = map(_as_arguments, [samples] if quantized._is_one_sample(samples) else samples)
    first = next(given, None)
    if first is None:
        raise InvalidArgumentError("there are no samples")
    floats = _open(float_model, example=tuple(first))
    key, _ = floats._convert(first, {})
    inputs = [{"dims": shape, "value": value} for shape, value in zip(key.shapes, key.parameters, strict=True)]
    options = {"inputs": inputs, "input_scale": input_scale, "threads": threads}
    arrays = _arrays(floats, key, itertools.chain([first], given))
    found = _native.blame(floats._handle, quantized._handle, options, arrays)
    found["layers"] = [Layer(**layer) for layer in found["layers"]]
    return BlameReport(**found)


def _open(model: Any, example: tuple[Any, ...] | None = None) -> Model:
    """With an example of its inputs, any nn.Module will do."""
    torch = sys.modules.get("torch")
    if not torch or not isinstance(model, torch.nn.Module):
        return model if isinstance(model, Model) else load(model)
    bridge = importlib.import_module("tosart.torch")
    if not isinstance(model, bridge.Converted):
        if example is None:
            raise InvalidArgumentError("the quantized model comes second: pass what tosart.torch.convert returns")
        model = bridge.convert(model, [tuple(map(torch.as_tensor, example))], "fp32")
    return _open(model.model)


def _arrays(model: Model, first: Specialization, samples: Iterable[Any]) -> Iterator[list[Array]]:
    if model.options.precision != "native":
        raise InvalidArgumentError("the float model must have its native precision")
    for number, sample in enumerate(samples):
        key, arrays = model._convert(sample, {})
        if key != first:
            raise InvalidArgumentError(
                f"sample {number} must have the first one's parameters and shapes, {first.shapes}; it has {key.shapes}"
            )
        yield arrays
