"""The twins of benchmarks/models/full_size.cpp."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from pytorch_models import Block, KeysAndValues, Model, images, normalized
from torch import Tensor, nn

VOCABULARY = 50257


class Gpt2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, 768), nn.Embedding(1024, 768)
        self.blocks, self.norm = nn.ModuleList(Block(768, 12) for _ in range(12)), nn.LayerNorm(768)
        nn.init.normal_(self.tokens.weight, std=0.02)

    def forward(self, x: Tensor, caches: list[KeysAndValues] | None = None) -> Tensor:
        start = caches[0][0].shape[2] if caches and caches[0] else 0
        h = self.tokens(x) + self.positions.weight[start : start + x.shape[1]]
        for index, block in enumerate(self.blocks):
            h = block(h, None, caches[index] if caches else None)
        return F.linear(self.norm(h), self.tokens.weight)


def gpt2() -> Model:
    model, tokens = Gpt2(), torch.randint(VOCABULARY, (2, 8, 1024))
    return model, lambda: F.cross_entropy(model(tokens[0]).flatten(0, 1), tokens[1].flatten())


def gpt2_decoding() -> Model:
    model, token = Gpt2().eval(), torch.zeros(1, 1, dtype=torch.long)
    prompt: list[KeysAndValues] = [[] for _ in model.blocks]

    def decode() -> Tensor:
        if not prompt[0]:
            model(token.expand(1, 512), prompt)
        return model(token, [list(cache) for cache in prompt]).argmax().cpu()

    return model, decode


class Bottleneck(nn.Module):
    def __init__(self, a: int, b: int, stride: int) -> None:
        super().__init__()
        narrow = [normalized(a, b, 1), nn.ReLU(True), normalized(b, b, 3, stride), nn.ReLU(True)]
        self.body = nn.Sequential(*narrow, normalized(b, 4 * b, 1))
        self.skip = nn.Identity() if a == 4 * b else normalized(a, 4 * b, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.skip(x)).relu_()


def resnet50() -> Model:
    layers: list[nn.Module] = [normalized(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for width, count in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for index in range(count):
            layers.append(Bottleneck(channels, width, 2 if index == 0 and width > 64 else 1))
            channels = 4 * width
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))
    x, t = images(model, 128, 3, 224, 224), torch.randint(1000, (128,))
    return model, lambda: F.cross_entropy(model(x), t)


FULL_SIZE: dict[str, Callable[[], Model]] = {make.__name__: make for make in (gpt2, resnet50, gpt2_decoding)}
