#!/usr/bin/env python3
"""Exports two layers of SmolLM2 with ExecuTorch, as cases like those of export_models.py.

In the quantized and block-scaled types only the linear layers leave fp32. bench/grow_cache.py makes a model whose cache
grows from one of these.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from typing import Any

import export_models
import torch
from executorch.backends.arm import quantizer as arm
from executorch.backends.arm.ao_ext import MXFPOpConfig, to_mxfp
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from language_model import Decoder
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

LAYERS, WORDS = 2, 4096
# Tokens in a call, and slots in the cache.
FORMS = {"token": (1, 1024), "prefill": (64, 1024), "token-4096": (1, 4096)}
SPECS = {
    "fp32": "TOSA-1.0+FP",
    "bf16": "TOSA-1.0+FP+bf16",
    "a16w8": "TOSA-1.0+INT+FP+int16",
    "a8w4": "TOSA-1.0+INT+FP+int4",
    "mxfp8": "TOSA-1.1+FP+mxfp",
    "mxfp4": "TOSA-1.1+FP+mxfp",
}
QUANTIZATIONS = {"a16w8": export_models.QUANTIZATIONS["int16"], "a8w4": export_models.QUANTIZATIONS["int4"]}
BLOCK_SCALED = {"mxfp8": torch.float8_e4m3fn, "mxfp4": torch.float4_e2m1fn_x2}


def in_type(model: Any, samples: list[tuple[Any, ...]], dtype: str, spec: Any) -> tuple[Any, tuple[Any, ...]]:
    sample = samples[0]
    if dtype == "bf16":
        return model.bfloat16(), tuple(x.bfloat16() if x.is_floating_point() else x for x in sample)
    if dtype in BLOCK_SCALED:
        to_mxfp(model, MXFPOpConfig(BLOCK_SCALED[dtype]))
    if dtype in QUANTIZATIONS:
        quantizer = arm.TOSAQuantizer(spec).set_module_type(torch.nn.Linear, QUANTIZATIONS[dtype])
        model = prepare_pt2e(torch.export.export(model, sample).module(check_guards=False), quantizer)
        for each in samples:
            model(*each)
        model = convert_pt2e(model)
    return model, sample


def export(form: str, dtype: str, folder: Path) -> None:
    torch.manual_seed(0)
    length, slots = FORMS[form]
    model = Decoder(LAYERS, WORDS, slots).eval().requires_grad_(False)
    samples = [model.sample(length) for _ in range(8)]
    if dtype == "fp32":
        # ONNX's ScatterND takes only int64 indices.
        wide = [(tokens, positions.long(), *rest) for tokens, positions, *rest in samples]
        export_models.write_peer(model, wide, dtype, folder)
    with tempfile.TemporaryDirectory() as scratch:
        spec = TosaCompileSpec(SPECS[dtype]).dump_intermediate_artifacts_to(scratch)
        module, sample = in_type(model, samples, dtype, spec)
        export_models.lower(module, sample, spec)
        export_models.take_partition(Path(scratch), folder)
    export_models.write_case(export_models.as_arrays(sample), folder)


def main() -> None:
    names = [f"{form}-{dtype}" for form in FORMS for dtype in SPECS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="+", choices=names, metavar="FORM-TYPE", help=f"one of {', '.join(names)}")
    arguments = parser.parse_args()
    for case in arguments.cases:
        form, _, dtype = case.rpartition("-")
        with export_models.whole_folder(arguments.folder / case) as folder:
            export(form, dtype, folder)


if __name__ == "__main__":
    main()
