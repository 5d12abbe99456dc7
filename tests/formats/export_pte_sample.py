"""Writes sample.pte and sample.npz beside this file. It needs the Python that has ExecuTorch.

The program is ExecuTorch's own, in int8 with its channels last. The expected outputs are from Arm's model.
"""

import sys
from pathlib import Path

import numpy as np
import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "installed"))
from torch_cases import INT8, lower, quantizer_for, with_arms_model

torch.manual_seed(0)
torch.set_grad_enabled(False)
network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Tanh()).eval()
images = torch.randn(4, 3, 5, 6).to(memory_format=torch.channels_last)
lowered = lower(network, [(images[:1],)], "TOSA-1.0+INT", quantizer_for("TOSA-1.0+INT", INT8))
expected = with_arms_model(lowered, images)
np.savez(Path(__file__).with_name("sample.npz"), images=images.contiguous(), expected=expected.contiguous())
Path(__file__).with_name("sample.pte").write_bytes(lowered.to_executorch().buffer)
