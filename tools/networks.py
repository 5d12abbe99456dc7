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


def speech() -> Network:
    """Two seconds of filter-bank frames through plain 1-D convolutions, as keyword and speaker models have them."""
    layers = [nn.Conv1d(80, 256, 5, padding=2), nn.ReLU()]
    for dilation in (1, 2, 3, 1):
        layers += [nn.Conv1d(256, 256, 3, padding=dilation, dilation=dilation), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv1d(256, 32, 1)), [(x,) for x in torch.randn(5, 1, 80, 200)]


def dilated() -> Network:
    """A segmentation head whose 3x3 windows spread ever wider."""
    layers = [nn.Conv2d(3, 64, 4, stride=4), *(convolution(64, 64, dilation) for dilation in (1, 2, 4, 8, 2))]
    return untrained(nn.Sequential(*layers, nn.Conv2d(64, 21, 1)))


def narrow() -> Network:
    """An upscaler for phones: 28 channels at full size, then a pixel shuffle."""
    layers = [convolution(3, 28), *(convolution(28, 28) for _ in range(3)), nn.Conv2d(28, 27, 3, padding=1)]
    return untrained(nn.Sequential(*layers, nn.PixelShuffle(3)), 192)


class WindowLayer(nn.Module):  # type: ignore[misc]
    """Attention within 7x7 windows of an NHWC image, which are first moved by `shift` pixels."""

    def __init__(self, width: int, shift: int) -> None:
        super().__init__()
        self.shift, self.heads = shift, width // 32
        self.norm, self.qkv, self.project = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.bias = nn.Parameter(torch.randn(1, self.heads, 49, 49) / 10)

    @staticmethod
    def roll(x: Any, by: int) -> Any:
        for axis in (1, 2) if by else ():
            x = torch.cat(x.split([by, x.shape[axis] - by], axis)[::-1], axis)
        return x

    def forward(self, x: Any) -> Any:
        side, across = x.shape[1], x.shape[1] // 7
        y = self.roll(self.norm(x), self.shift).reshape(across, 7, across, -1).transpose(1, 2)
        parts = self.qkv(y.reshape(across * across, 49, -1)).chunk(3, -1)
        query, key, value = (part.reshape(-1, 49, self.heads, 32).transpose(1, 2) for part in parts)
        y = (query @ key.transpose(2, 3) * 32**-0.5 + self.bias).softmax(-1) @ value
        y = self.project(y.transpose(1, 2).flatten(2)).reshape(across, across, 7, -1).transpose(1, 2)
        x = x + self.roll(y.reshape(x.shape), -self.shift % side)
        return x + self.mlp(x)


def windowed() -> Network:
    return nn.Sequential(WindowLayer(96, 0), WindowLayer(96, 3)), [(x,) for x in torch.randn(5, 1, 56, 56, 96)]


def batched() -> Network:
    """A small residual network on 32 pictures of 32x32 at once."""
    layers = [convolution(3, 32), resnet.BasicBlock(32, 32)]
    for width in (64, 128):
        layers += [nn.Conv2d(width // 2, width, 3, 2, 1), nn.ReLU(), resnet.BasicBlock(width, width)]
    model, samples = untrained(nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10)), 32)
    return model, [(x + torch.randn(32, 3, 32, 32) / 4,) for (x,) in samples]


NETWORKS: dict[str, Callable[[], Network]] = {
    "mobilenet-v2": lambda: untrained(torchvision.models.mobilenet_v2()),
    "resnet-18": lambda: (timm.create_model("resnet18.a1_in1k", pretrained=True), photos()),
    "resnet-50": lambda: (timm.create_model("resnet50.a1_in1k", pretrained=True), photos()),
    "deit-tiny": lambda: untrained(timm.create_model("deit_tiny_patch16_224")),
    "minilm": minilm,
    "unet": unet,
    "speech": speech,
    "dilated": dilated,
    "narrow": narrow,
    "windowed": windowed,
    "batch-of-32": batched,
    # Other architectures, to find operators and shapes that miss the tuned kernels.
    "blocks": blocks,
    "decoder": decoder,
    "audio": audio,
    "super-resolution": super_resolution,
}
