"""The networks that export_models.py knows. Each comes with a few samples, for calibration."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import skimage.data
import timm
import torch
import torchvision
import transformers
from torch import nn
from torchvision.models import convnext, densenet, efficientnet, mobilenetv3, resnet, shufflenetv2, squeezenet

Samples = list[tuple[Any, ...]]
Network = tuple[Any, Samples]


def photos(size: int = 224) -> Samples:
    """Five public-domain or CC0 photographs, normalised for ImageNet. The first is a cat."""
    t = torchvision.transforms
    normalise = t.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    prepare = t.Compose([t.ToTensor(), t.Resize(size * 8 // 7), t.CenterCrop(size), normalise])
    names = ("chelsea", "coffee", "rocket", "astronaut", "immunohistochemistry")
    return [(prepare(getattr(skimage.data, name)())[None].contiguous(),) for name in names]


def untrained(model: Any, size: int = 224) -> Network:
    """Random weights with fitted batch-norm statistics, so that no layer's output dies away."""
    samples = photos(size)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model.train()(torch.cat([x for (x,) in samples]))
    return model, samples


def minilm() -> Network:
    """A BERT's layers, from embeddings to hidden states."""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    bert = transformers.AutoModel.from_pretrained(name, attn_implementation="eager").eval()
    with torch.no_grad():
        samples: Samples = [(bert.embeddings(ids),) for ids in torch.randint(1000, 20000, (5, 1, 128))]
    return nn.Sequential(*bert.encoder.layer), samples


def convolution(inputs: int, outputs: int, dilation: int = 1) -> Any:
    layer = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


def blocks() -> Network:
    """A block or two of each of seven families, which exports far sooner than the seven networks."""
    layers = [
        nn.Conv2d(3, 24, 3, 2, 1),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        squeezenet.Fire(24, 16, 29, 29),
        shufflenetv2.InvertedResidual(58, 116, 2),
        shufflenetv2.InvertedResidual(116, 116, 1),
        densenet._DenseBlock(2, 116, 4, 32, 0),
        densenet._Transition(180, 80),
        efficientnet.MBConv(efficientnet.MBConvConfig(6, 5, 1, 80, 80, 1), 0, nn.BatchNorm2d),
        mobilenetv3.InvertedResidual(
            mobilenetv3.InvertedResidualConfig(80, 3, 240, 128, True, "HS", 1, 1, 1), nn.BatchNorm2d
        ),
        resnet.Bottleneck(128, 32, groups=16, base_width=16),
        convnext.CNBlock(128, 0.5, 0),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(128, 100),
    ]
    return untrained(nn.Sequential(*layers))


class UNetLevel(nn.Module):  # type: ignore[misc]
    """Halves the image, applies `inner`, which doubles the channels, and joins the result to what came in."""

    def __init__(self, channels: int, inner: Any, transposed: bool) -> None:
        super().__init__()
        up = (
            nn.ConvTranspose2d(2 * channels, channels, 2, stride=2)
            if transposed
            else nn.Sequential(nn.Conv2d(2 * channels, channels, 1), nn.Upsample(scale_factor=2, mode="bilinear"))
        )
        self.detour = nn.Sequential(nn.MaxPool2d(2), convolution(channels, 2 * channels), inner, up)
        self.join = convolution(2 * channels, channels)

    def forward(self, x: Any) -> Any:
        return self.join(torch.cat([x, self.detour(x)], dim=1))


def unet() -> Network:
    """A small U-Net with dilated and transposed convolutions and a bilinear resize."""
    levels = UNetLevel(16, UNetLevel(32, UNetLevel(64, convolution(128, 128, dilation=2), True), False), True)
    return untrained(nn.Sequential(convolution(3, 16), levels, nn.Conv2d(16, 2, 1)), 128)


class DecoderLayer(nn.Module):  # type: ignore[misc]
    """RMS normalisation, rotary positions, causal attention and a gated feed-forward part."""

    def __init__(self, length: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.RMSNorm(width, 1e-5) for _ in range(2))
        self.query, self.key, self.value, self.project = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.gate, self.up, self.down = nn.Linear(width, 688), nn.Linear(width, 688), nn.Linear(688, width)
        angles = torch.arange(length)[:, None] * 1e4 ** -torch.linspace(0, 1, width // heads // 2).repeat(2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())
        self.register_buffer("mask", torch.full((length, length), -20.0).triu(1))

    def split(self, x: Any) -> Any:
        return x.view(*x.shape[:2], self.heads, -1).transpose(1, 2)

    def rotate(self, x: Any) -> Any:
        low, high = x.chunk(2, -1)
        return x * self.cos + torch.cat([-high, low], -1) * self.sin

    def forward(self, x: Any) -> Any:
        y = self.norms[0](x)
        query, key, value = (self.split(layer(y)) for layer in (self.query, self.key, self.value))
        scores = self.rotate(query) @ self.rotate(key).transpose(2, 3) * key.shape[-1] ** -0.5 + self.mask
        x = x + self.project((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        y = self.norms[1](x)
        return x + self.down(nn.functional.silu(self.gate(y)) * self.up(y))


def decoder(length: int = 100, width: int = 256) -> Network:
    layers = nn.Sequential(*(DecoderLayer(length, width, 4) for _ in range(2)))
    return layers, [(x,) for x in torch.randn(5, 1, length, width)]


def audio() -> Network:
    """One second of sound through strided, dilated and long depthwise 1-D convolutions, with group normalisation."""
    layers = [nn.Conv1d(1, 48, 10, stride=5), nn.GroupNorm(4, 48), nn.GELU(), nn.Conv1d(48, 96, 3, stride=2), nn.ELU()]
    for dilation in (1, 3, 9):
        layers += [nn.Conv1d(96, 192, 3, padding=dilation, dilation=dilation), nn.GLU(1)]
        layers += [nn.Conv1d(96, 96, 31, padding=15, groups=96), nn.Conv1d(96, 96, 1), nn.LeakyReLU()]
    layers += [nn.Conv1d(96, 35, 1), nn.Tanh()]
    return nn.Sequential(*layers), [(x,) for x in torch.randn(5, 1, 1, 16000)]


def super_resolution() -> Network:
    """Few channels at full size, 5x5 and 9x9 windows, PReLU, an overlapping transposed convolution, a pixel shuffle."""
    layers = [nn.Conv2d(3, 56, 5, padding=2), nn.PReLU(56), nn.Conv2d(56, 12, 1), nn.PReLU(12), convolution(12, 12)]
    layers += [nn.ConvTranspose2d(12, 12, 4, stride=2, padding=1), nn.PixelShuffle(2), nn.Conv2d(3, 3, 9, padding=4)]
    return untrained(nn.Sequential(*layers), 96)


NETWORKS: dict[str, Callable[[], Network]] = {
    "mobilenet-v2": lambda: untrained(torchvision.models.mobilenet_v2()),
    "resnet-18": lambda: (timm.create_model("resnet18.a1_in1k", pretrained=True), photos()),
    "resnet-50": lambda: (timm.create_model("resnet50.a1_in1k", pretrained=True), photos()),
    "deit-tiny": lambda: untrained(timm.create_model("deit_tiny_patch16_224")),
    "minilm": minilm,
    # Other architectures, to find operators and shapes that miss the tuned kernels.
    "blocks": blocks,
    "unet": unet,
    "decoder": decoder,
    "audio": audio,
    "super-resolution": super_resolution,
}
