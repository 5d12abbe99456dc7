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


NETWORKS: dict[str, Callable[[], Network]] = {
    "mobilenet-v2": lambda: untrained(torchvision.models.mobilenet_v2()),
    "resnet-18": lambda: (timm.create_model("resnet18.a1_in1k", pretrained=True), photos()),
    "resnet-50": lambda: (timm.create_model("resnet50.a1_in1k", pretrained=True), photos()),
    "deit-tiny": lambda: untrained(timm.create_model("deit_tiny_patch16_224")),
    "minilm": minilm,
    # Other architectures, to find operators and shapes that miss the tuned kernels.
    "mobilenet-v3": lambda: untrained(torchvision.models.mobilenet_v3_small()),
    "efficientnet-b0": lambda: untrained(torchvision.models.efficientnet_b0()),
    "regnet-x": lambda: untrained(torchvision.models.regnet_x_400mf()),
    "shufflenet-v2": lambda: untrained(torchvision.models.shufflenet_v2_x1_0()),
    "squeezenet": lambda: untrained(torchvision.models.squeezenet1_1()),
    "convnext-atto": lambda: untrained(timm.create_model("convnext_atto", ls_init_value=0.5)),
    "unet": unet,
}
