"""Quantizes a module and lowers it to TOSA partitions, by ExecuTorch's own flow."""

from __future__ import annotations

import contextlib
import copy
import difflib
import itertools
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import torch
from executorch.backends.arm import quantizer as arm
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch.utils import _pytree as pytree
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

from .errors import InvalidArgumentError, UnsupportedError

# Each type's TOSA extensions, and its quantization or its floats.
_QUANTIZED = {
    "int8": ("", arm.get_symmetric_quantization_config),
    "a16w8": ("+int16", arm.get_symmetric_a16w8_quantization_config),
    "a8w4": ("+int4", arm.arm_quantizer.get_symmetric_a8w4_quantization_config),
}
_FLOATS = {"fp32": ("", torch.float32), "bf16": ("+bf16", torch.bfloat16)}
_SPECIFICATION_FOR_ANY_QUANTIZER = "TOSA-1.0+INT+FP+int16+int4"


class Recipe(NamedTuple):
    specification: Any  # which profiles and extensions of TOSA the partitions may use
    quantizer: Any = None
    float_type: torch.dtype | None = None  # None keeps the module's own
    kept_in_float: Iterable[str] = ()


def choose_recipe(module: torch.nn.Module, dtype: Any, keep_float: list[str]) -> Recipe:
    _check_names(module, keep_float)
    if hasattr(dtype, "annotate"):
        quantizer = copy.deepcopy(dtype) if keep_float else dtype
    elif dtype in _QUANTIZED:
        extensions, configuration = _QUANTIZED[dtype]
        profiles = "INT+FP" if keep_float else "INT"
        quantizer = arm.TOSAQuantizer(TosaCompileSpec(f"TOSA-1.0+{profiles}{extensions}"))
        quantizer.set_global(configuration(is_per_channel=True, is_qat=False))
    elif dtype in _FLOATS:
        extensions, float_type = _FLOATS[dtype]
        return Recipe(f"TOSA-1.0+FP{extensions}", None, float_type, keep_float)
    else:
        raise InvalidArgumentError(f"dtype must be a quantizer or one of {[*_QUANTIZED, *_FLOATS]}, not {dtype!r}")
    for name in keep_float:
        quantizer.set_module_name(name, None)
    return Recipe(getattr(quantizer, "tosa_spec", _SPECIFICATION_FOR_ANY_QUANTIZER), quantizer)


def lower(module: torch.nn.Module, example: tuple[Any, ...], samples: Iterable[tuple[Any, ...]], recipe: Recipe) -> Any:
    """Returns ExecuTorch's EdgeProgramManager. A quantizer sees `example` and then `samples`."""
    if recipe.float_type:
        module = _in_float_type(module, recipe.float_type, recipe.kept_in_float)
    with _evaluating(module), torch.no_grad():
        program = torch.export.export(module, example)
    _copy_buffers(program)
    if recipe.quantizer:
        program = torch.export.export(
            _quantize(program, itertools.chain([example], samples), recipe.quantizer), example
        )

    # ExecuTorch records the modules' names only when it also has a folder for its intermediate files.
    with tempfile.TemporaryDirectory() as scratch:
        target = TosaCompileSpec(recipe.specification).dump_intermediate_artifacts_to(scratch)
        target.dump_debug_info(TosaCompileSpec.DebugMode.TOSA)
        configuration = EdgeCompileConfig(_check_ir_validity=False)
        lowered = to_edge_transform_and_lower(
            program, partitioner=[TOSAPartitioner(target)], compile_config=configuration
        )
    if not any(hasattr(part, "processed_bytes") for part in lowered.exported_program().graph_module.modules()):
        raise UnsupportedError(f"ExecuTorch lowered no operator of {type(module).__name__} to {recipe.specification}")
    return lowered


def _check_names(module: torch.nn.Module, names: list[str]) -> None:
    """ExecuTorch ignores a name that matches nothing."""
    known = [name for name, _ in module.named_modules(remove_duplicate=False) if name]
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, cutoff=0)
            raise InvalidArgumentError(f"keep_float: the module has no submodule {name!r}; the nearest are {nearest}")


@contextlib.contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, was_training in modes.items():
            part.training = was_training


def _copy_buffers(program: Any) -> None:
    """An export shares them with its module, whose state calibration and later runs must not change."""
    for name in program.graph_signature.buffers:
        holder = program.state_dict if name in program.state_dict else program.constants
        holder[name] = holder[name].clone()


def _quantize(program: Any, samples: Iterable[tuple[Any, ...]], quantizer: Any) -> Any:
    observed = prepare_pt2e(program.module(check_guards=False), quantizer)
    with torch.no_grad():
        for sample in samples:
            observed(*sample)
    return convert_pt2e(observed)


def _cast_floats(values: Any, dtype: torch.dtype) -> Any:
    return pytree.tree_map_only(torch.Tensor, lambda x: x.to(dtype) if x.is_floating_point() else x, values)


def _in_float_type(module: torch.nn.Module, dtype: torch.dtype, kept: Iterable[str]) -> torch.nn.Module:
    if all(x.dtype == dtype or not x.is_floating_point() for x in module.state_dict().values()):
        return module
    cast = copy.deepcopy(module).to(dtype)
    for name in kept:
        if any(name.startswith(f"{outer}.") for outer in kept):
            continue
        part = copy.deepcopy(module.get_submodule(name)).float()
        part.register_forward_pre_hook(lambda _, *inputs: _cast_floats(inputs, torch.float32), with_kwargs=True)
        part.register_forward_hook(lambda _, inputs, outputs: _cast_floats(outputs, dtype))
        cast.set_submodule(name, part)
    return cast
