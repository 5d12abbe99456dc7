"""From a PyTorch module to one that runs on tosart. It needs `pip install 'tosart[torch]'`.

quantized = tosart.torch.convert(module, samples, "int8")
logits = quantized(images)
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

try:
    import torch
    from torch.utils import _pytree as pytree

    from . import _torch_export, _torch_run
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(f"{missing}: tosart.torch needs `pip install 'tosart[torch]'`") from missing

from ._files import replace_file
from ._torch_batches import Batching
from .errors import InvalidArgumentError
from .model import Model
from .options import Keywords, Options

if TYPE_CHECKING:
    from typing_extensions import Unpack


def convert(
    module: torch.nn.Module,
    samples: Iterable[Any],
    dtype: Any = "int8",
    *,
    keep_float: str | Iterable[str] = (),
    device: str = "cpu",
    threads: int | None = None,
    **options: Unpack[Keywords],
) -> Converted:
    """Quantizes and exports `module` with ExecuTorch, as it is in evaluation mode, and leaves it unchanged.

    `samples` are tuples of inputs. The first gives the shapes, and all serve to calibrate. `dtype` is "int8", "a16w8",
    "a8w4", "bf16", "fp32" or a quantizer. The submodules named in `keep_float` stay in fp32. The rest is as for `load`.
    """
    settings = Options(device, threads, **options)
    settings.check()
    kept = [keep_float] if isinstance(keep_float, str) else list(keep_float)
    recipe = _torch_export.choose_recipe(module, dtype, kept)

    rest = _as_tuples(samples)
    first = next(rest, None)
    if first is None:
        raise InvalidArgumentError("convert needs at least one sample, for the inputs' shapes")
    batching = Batching(first, recipe.float_type)
    calibration = (batching.arguments(piece) for sample in rest for piece in batching.split(sample).pieces())
    return Converted(_torch_export.lower(module, batching.example, calibration, recipe), batching, settings)


class Converted(torch.nn.Module):
    """Takes and returns what the original module does, for a batch of any size. It computes no gradients."""

    def __init__(self, lowered: Any, batching: Batching, options: Options) -> None:
        super().__init__()
        self._batching = batching
        self._output_structure = lowered.exported_program().call_spec.out_spec
        self._program = _torch_run.open_program(lowered, batching, options)
        self.eval()

    def forward(self, *inputs: Any) -> Any:
        batch = self._batching.split(inputs)
        outputs = [self._batching.join(batch, stack) for stack in self._program.run(batch)]
        return pytree.tree_unflatten(outputs, self._output_structure)

    @property
    def model(self) -> Model:
        """The whole network, for one sample's shapes. Raises `UnsupportedError` if operators were left in PyTorch."""
        return self._program.model

    @property
    def partitions(self) -> list[Model]:
        """Each TOSA partition by itself, without the quantize and dequantize calls round it."""
        return self._program.partitions

    @property
    def left_in_pytorch(self) -> list[str]:
        """The operators that ExecuTorch could not lower to TOSA."""
        return self._program.left_in_pytorch

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .pte file, atomically."""
        replace_file(path, self._program.pte)


def _as_tuples(samples: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    if isinstance(samples, torch.Tensor):
        raise InvalidArgumentError(
            "samples is one tensor, not tuples of inputs: pass [(x,)], or x.split(1) for a batch"
        )
    return (tuple(sample) if isinstance(sample, tuple | list) else (sample,) for sample in samples)
