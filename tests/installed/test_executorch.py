import os
from pathlib import Path

DYNAMIC_SHAPES = """
import tosart.reference_model
tosart.reference_model.install()

import torch
from executorch.backends.arm.test.runner_utils import TosaReferenceModelDispatch
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower

network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.ReLU()).eval()
sizes = {2: torch.export.Dim("height", min=4, max=32), 3: torch.export.Dim("width", min=4, max=32)}
lowered = to_edge_transform_and_lower(
    torch.export.export(network, (torch.randn(1, 3, 8, 9),), dynamic_shapes=[sizes]),
    partitioner=[TOSAPartitioner(TosaCompileSpec("TOSA-1.1+FP+shape"))],
    compile_config=EdgeCompileConfig(_check_ir_validity=False),
)
module = lowered.exported_program().module()
for x in (torch.randn(1, 3, 8, 9), torch.randn(1, 3, 21, 5)):
    with TosaReferenceModelDispatch():
        y = module(x)
    torch.testing.assert_close(y, network(x))
print([model.inputs[0].shape.count(-1) for model in tosart.reference_model._cache.models])
"""


def test_dynamic_shapes_need_no_other_program(run, with_wheel):
    assert run(os.environ["TOSART_EXPORT_PYTHON"], "-c", DYNAMIC_SHAPES, env=with_wheel).splitlines()[-1] == "[2]"


def test_convert_files_and_delegate(run, with_wheel, tmp_path):
    cases = Path(__file__).with_name("torch_cases.py")
    run(os.environ["TOSART_EXPORT_PYTHON"], cases, env={**with_wheel, "XDG_CACHE_HOME": str(tmp_path)})
