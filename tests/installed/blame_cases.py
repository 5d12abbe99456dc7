"""tosart.blame on ExecuTorch's own exports, each with one fault planted.

test_blame.py runs this in the Python that has ExecuTorch.
"""

import copy
import dataclasses
import unittest

import torch
import tosart
import tosart.torch
from executorch.backends.arm import quantizer as arm
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from torch import nn
from torchao.quantization.pt2e import MinMaxObserver

INT8 = arm.get_symmetric_quantization_config(is_per_channel=True)
COARSE = arm.get_symmetric_quantization_config(is_per_channel=False, weight_qmin=-2, weight_qmax=2)


class NarrowObserver(MinMaxObserver):
    def forward(self, x):
        super().forward(x / 6)
        return x


NARROW = dataclasses.replace(
    INT8, output_activation=dataclasses.replace(INT8.output_activation, observer_or_fake_quant_ctr=NarrowObserver)
)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.norm = nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16)
        self.conv2 = nn.Conv2d(16, 16, 3, padding=1)

    def forward(self, x):
        return torch.relu(x + self.conv2(torch.relu(self.norm(self.conv1(x)))))


def convolutional():
    layers = nn.Conv2d(3, 16, 3), nn.ReLU(), nn.MaxPool2d(2), Residual(), nn.Flatten(), nn.Linear(16 * 25, 10)
    return nn.Sequential(*layers), (1, 3, 12, 12), "3.conv1", "3.conv2"


def transformer():
    encoder = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
    return nn.Sequential(encoder, nn.Linear(32, 10)), (1, 12, 32), "0.linear1", "0.linear2"


def quantizer_with(name, configuration):
    return arm.TOSAQuantizer(TosaCompileSpec("TOSA-1.0+INT")).set_global(INT8).set_module_name(name, configuration)


def with_outlier(network, first, second):
    faulty = copy.deepcopy(network)
    faulty.get_submodule(first).bias[3] = 0.5
    faulty.get_submodule(first).weight[3] *= 100
    faulty.get_submodule(first).bias[3] *= 100
    faulty.get_submodule(second).weight[:, 3] /= 100
    return faulty


class PlantedFaults(unittest.TestCase):
    def expect(self, floats, quantized, samples, blamed):
        with self.subTest(blamed=blamed):
            report = tosart.blame(floats, quantized, samples)
            self.assertEqual([(layer.name, layer.cause) for layer in report.blamed], blamed, report)
            self.assertLessEqual(len(report.unpaired), 1)

    def check(self, make):
        torch.manual_seed(0)
        network, shape, first, second = make()
        network.eval().requires_grad_(False)
        samples = [(x,) for x in torch.randn(16, *shape)]
        floats = tosart.torch.convert(network, samples, "fp32")
        self.expect(floats, tosart.torch.convert(network, samples), samples, [])
        for configuration, cause in ((NARROW, "clipped_range"), (COARSE, "coarse_weights")):
            quantized = tosart.torch.convert(network, samples, quantizer_with(second, configuration))
            self.expect(floats, quantized, samples, [(second, cause)])
        faulty = with_outlier(network, first, second)
        self.expect(faulty, tosart.torch.convert(faulty, samples), samples, [(first, "outlier_channel")])

    def test_a_convolutional_network(self):
        self.check(convolutional)

    def test_a_transformer(self):
        self.check(transformer)


if __name__ == "__main__":
    unittest.main()
