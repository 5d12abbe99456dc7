"""Gives an int8 case OpenVINO's own form, made by NNCF from the fp32 case. Usage: FP32_CASE INT8_CASE"""

import sys
from pathlib import Path

import nncf
import openvino

from .cases import arrays


def main(source: Path, destination: Path) -> None:
    model = openvino.Core().read_model(source / "peer.onnx")
    has_attention = any(node.get_type_name() == "Softmax" for node in model.get_ops())
    # One sample will do, since only the result's speed is measured.
    samples = nncf.Dataset([arrays(source, "peer-input")])
    kind = nncf.ModelType.TRANSFORMER if has_attention else None
    quantized = nncf.quantize(model, samples, subset_size=1, model_type=kind)
    openvino.save_model(quantized, destination / "peer.xml", compress_to_fp16=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
