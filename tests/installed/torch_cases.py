"""tosart.torch, .pte files and the delegate, against ExecuTorch's own flow with Arm's model.

test_executorch.py runs this in the Python that has ExecuTorch. It is one process, as importing that takes long.
"""

import copy
import pickle
import runpy
import tempfile
import unittest
from pathlib import Path

import executorch.kernels.quantized  # noqa: F401
import torch
import tosart
from executorch.backends.arm import quantizer as arm
from executorch.backends.arm.test.runner_utils import TosaReferenceModelDispatch
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.runtime import Runtime
from torch import nn
from torch.testing import assert_close
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

INT8 = arm.get_symmetric_quantization_config(is_per_channel=True)


def convolutional():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(48, 5)).eval()


class WithTopK(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 4, 3), nn.Conv2d(4, 2, 1)

    def forward(self, x):
        y = self.first(x)
        return self.second(y.topk(4, dim=1).values), y


class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(20, 8), nn.Linear(8, 3)

    def forward(self, tokens, offsets, factor):
        return {"scores": self.head(self.embedding(tokens) + offsets) * factor, "nothing": None}


class Accumulator(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = nn.Buffer(torch.zeros(1, 3))

    def forward(self, x):
        self.total += x
        return self.total * 2


class Branching(nn.Module):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda x: x.topk(3).values.tanh(), lambda x: x.sigmoid(), (x,))


def quantizer_for(specification, configuration):
    return arm.TOSAQuantizer(TosaCompileSpec(specification)).set_global(configuration)


def lower(network, samples, specification, quantizer=None, **options):
    if quantizer:
        network = prepare_pt2e(torch.export.export(network, samples[0]).module(check_guards=False), quantizer)
        for sample in samples:
            network(*sample)
        network = convert_pt2e(network)
    return to_edge_transform_and_lower(
        torch.export.export(network, samples[0], **options),
        partitioner=[TOSAPartitioner(TosaCompileSpec(specification))],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    )


def with_arms_model(lowered, batch):
    """The outputs for each row, joined."""
    module = lowered.exported_program().module()
    with TosaReferenceModelDispatch():
        results = [module(row) for row in batch.split(1)]
    return tuple(map(torch.cat, zip(*results, strict=True))) if isinstance(results[0], tuple) else torch.cat(results)


def in_runtime(pte):
    tosart.executorch.register()
    return Runtime.get().load_program(pte).load_method("forward")


def assert_equal(actual, expected):
    assert_close(actual, expected, rtol=0, atol=0)


class Cases(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        torch.set_grad_enabled(False)
        self.samples = [(torch.randn(1, 3, 5, 6),) for _ in range(4)]
        self.batch = torch.randn(7, 3, 5, 6) * 1.5
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "my model.pte"

    def test_each_quantized_type(self):
        network = convolutional()
        for dtype, specification, configuration in [
            ("int8", "TOSA-1.0+INT", INT8),
            ("a16w8", "TOSA-1.0+INT+int16", arm.get_symmetric_a16w8_quantization_config()),
            ("a8w4", "TOSA-1.0+INT+int4", arm.get_symmetric_quantization_config(weight_qmin=-7, weight_qmax=7)),
        ]:
            with self.subTest(dtype):
                lowered = lower(network, self.samples, specification, quantizer_for(specification, configuration))
                expected = with_arms_model(lowered, self.batch)
                converted = tosart.torch.convert(network, iter(self.samples), dtype, threads=3)
                assert_equal(converted(self.batch), expected)
                assert_equal(converted(self.batch[:2]), expected[:2])
                assert_equal(pickle.loads(pickle.dumps(converted))(self.batch[:1]), expected[:1])
                converted.save(self.path)
                assert_equal(torch.tensor(tosart.load(self.path).run(self.batch[:1])[0]), expected[:1])
                assert_equal(in_runtime(self.path).execute([self.batch[:1]])[0], expected[:1])
                self.assertTrue(any("nn_module_stack" in t.location for t in converted.model.tensors.values()))

    def test_floats_leave_the_module_as_it_was(self):
        network = convolutional().train()
        before = copy.deepcopy(network)
        expected = copy.deepcopy(network).eval()(self.batch)
        assert_close(tosart.torch.convert(network, self.samples, "fp32")(self.batch), expected)
        halved = tosart.torch.convert(network, self.samples, "bf16", keep_float="4")
        assert_close(halved(self.batch), expected, rtol=0.03, atol=0.03)
        products = [op.outputs[0] for op in halved.model.operators if op.op in ("CONV2D", "MATMUL")]
        self.assertEqual([halved.model.tensors[name].type for name in products], ["bf16", "fp32"])
        self.assertTrue(all(part.training for part in network.modules()))
        assert_equal(network.state_dict(), before.state_dict())

    def test_layers_kept_in_float(self):
        network = convolutional()
        quantizer = quantizer_for("TOSA-1.0+INT+FP", INT8)
        own = tosart.torch.convert(network, self.samples, quantizer, keep_float=["4"])
        converted = tosart.torch.convert(network, self.samples, "int8", keep_float=["4"])
        products = [op.outputs[0] for op in converted.model.operators if op.op in ("CONV2D", "MATMUL")]
        self.assertEqual([converted.model.tensors[name].type for name in products], ["int32", "fp32"])
        lowered = lower(network, self.samples, "TOSA-1.0+INT+FP", quantizer.set_module_name("4", None))
        assert_close(converted(self.batch), with_arms_model(lowered, self.batch))
        assert_equal(own(self.batch), converted(self.batch))

    def test_operators_left_in_pytorch(self):
        network = WithTopK().eval()
        lowered = lower(network, self.samples, "TOSA-1.0+INT", quantizer_for("TOSA-1.0+INT", INT8))
        expected = with_arms_model(lowered, self.batch)
        converted = tosart.torch.convert(network, self.samples, threads=2)
        self.assertEqual((len(converted.partitions), converted.left_in_pytorch), (2, ["aten.topk.default"]))
        assert_equal(converted(self.batch), expected)
        assert_equal(converted(self.batch[:1]), [y[:1] for y in expected])
        converted.save(self.path)
        with self.assertRaisesRegex(tosart.UnsupportedError, "aten::topk.*TOSABackend"):
            tosart.load(self.path)
        assert_equal(in_runtime(self.path).execute([self.batch[:1]]), [y[:1] for y in expected])

    def test_channels_last(self):
        network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU()).eval()
        samples = [(x.to(memory_format=torch.channels_last),) for (x,) in self.samples]
        batch = self.batch.to(memory_format=torch.channels_last)
        lowered = lower(network, samples, "TOSA-1.0+INT", quantizer_for("TOSA-1.0+INT", INT8))
        expected = with_arms_model(lowered, batch)
        assert_close(expected, network(batch), rtol=0.5, atol=0.5)
        assert_equal(tosart.torch.convert(network, samples)(self.batch), expected)
        assert_equal(in_runtime(lowered.to_executorch().buffer).execute([batch[:1]])[0], expected[:1])
        split = WithTopK().eval()
        assert_close(tosart.torch.convert(split, samples, "fp32")(self.batch), split(self.batch))

    def test_dynamic_shapes(self):
        network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU()).eval()
        sizes = {2: torch.export.Dim("height", min=4, max=32), 3: torch.export.Dim("width", min=4, max=32)}
        pte = lower(network, self.samples, "TOSA-1.1+FP+shape", dynamic_shapes=[sizes]).to_executorch().buffer
        model, method = tosart.load(pte), in_runtime(pte)
        for x in (torch.randn(1, 3, 8, 9), torch.randn(1, 3, 21, 5)):
            assert_close(torch.tensor(model.run(x)[0]), network(x))
            assert_close(method.execute([x])[0], network(x))

    def test_tokens_shared_inputs_and_batches_of_several(self):
        network = Words().eval()
        tokens, offsets = torch.randint(20, (11, 6)), torch.randn(6, 8)
        samples = [[part, offsets, 2.0] for part in tokens.split(4)]
        expected = network(tokens, offsets, 2.0)
        for dtype, tolerance in (("fp32", 1e-5), ("int8", 0.15)):
            converted = tosart.torch.convert(network, samples, dtype)
            found = converted(tokens, offsets, 2.0)
            assert_close(found["scores"], expected["scores"], rtol=0, atol=tolerance)
            self.assertIsNone(found["nothing"])
        for inputs, message in [
            ((tokens, offsets, 3.0), "exported as 2.0"),
            ((tokens[:, :5], offsets, 2.0), r"shape \[11, 5\], but was exported as \[4, 6\]"),
            ((tokens.float(), offsets, 2.0), "is torch.float32"),
            ((tokens, offsets[:5], 2.0), "differ in batch size"),
            ((tokens,), "expected 3 inputs"),
        ]:
            self.assertRaisesRegex(tosart.InvalidArgumentError, message, converted, *inputs)

    def test_tokens_need_no_pytorch(self):
        network, tokens = nn.Sequential(nn.Embedding(20, 8), nn.Linear(8, 3)), torch.randint(20, (5, 6))
        converted = tosart.torch.convert(network, tokens.split(1))
        self.assertEqual([x.type for x in converted.model.inputs], ["int64"])
        assert_close(converted(tokens), network(tokens), rtol=0, atol=0.1)

    def test_state_and_branches(self):
        network, rows = Accumulator(), torch.randn(6, 3)
        assert_close(tosart.torch.convert(network, rows.split(1), "fp32")(rows), rows.cumsum(0) * 2)
        assert_equal(network.total, torch.zeros(1, 3))
        expected = torch.cat([row.topk(3).values.tanh() if row.sum() > 0 else row.sigmoid() for row in rows.split(1)])
        assert_close(tosart.torch.convert(Branching(), rows.split(1), "fp32")(rows), expected)

    def test_the_perplexity_example_computes_what_an_export_does(self):
        example = runpy.run_path(Path(__file__).parents[2] / "examples/perplexity.py")
        linear, batch = nn.Linear(96, 200, bias=False), torch.randn(6, 9, 96) ** 3
        observed = example["ObservedLinear"](linear)
        for x in batch[:3].split(1):
            observed(x)
        converted = tosart.torch.convert(linear, batch[:3].split(1), "a16w8")
        assert_equal(example["QuantizedLinear"](observed)(batch), converted(batch))

    def test_mistakes(self):
        for samples, options, message in [
            ([], {}, "at least one sample"),
            (self.batch, {}, "samples is one tensor"),
            (self.samples, {"dtype": "int7"}, "a16w8"),
            (self.samples, {"keep_float": ["frist"]}, r"no submodule 'frist'; the nearest are \['first'"),
        ]:
            with self.assertRaisesRegex(tosart.InvalidArgumentError, message):
                tosart.torch.convert(WithTopK(), samples, **options)


if __name__ == "__main__":
    unittest.main()
