"""The twins of benchmarks/models. Each function returns the layers of a model, and a function for its loss."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Model = tuple[nn.Module, Callable[[], Tensor]]
KeysAndValues = list[Tensor]


def images(model: nn.Module, *shape: int) -> Tensor:
    """Returns a batch, and makes both it and the model channels-last."""
    layout = torch.channels_last if len(shape) == 4 else torch.channels_last_3d
    model.to(memory_format=layout)
    return torch.randn(*shape).to(memory_format=layout)


def holding(*shape: int) -> nn.ParameterList:
    return nn.ParameterList([torch.randn(*shape)])


class Block(nn.Module):
    """A Transformer block, which is pre-norm unless it has dropout."""

    def __init__(self, size: int, heads: int, is_causal: bool = True, dropout: float = 0) -> None:
        super().__init__()
        self.heads, self.is_causal, self.dropout = heads, is_causal, dropout
        self.norm1, self.norm2 = nn.LayerNorm(size), nn.LayerNorm(size)
        self.qkv, self.out = nn.Linear(size, 3 * size), nn.Linear(size, size)
        self.up, self.down = nn.Linear(size, 4 * size), nn.Linear(4 * size, size)

    def attend(self, x: Tensor, mask: Tensor | None, cache: KeysAndValues | None) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if cache:
            k, v = torch.cat([cache[0], k], 2), torch.cat([cache[1], v], 2)
        if cache is not None:
            cache[:] = k, v
        heads = F.scaled_dot_product_attention(q, k, v, mask, self.dropout, self.is_causal and x.shape[1] > 1)
        return self.out(heads.transpose(1, 2).flatten(2))

    def forward(self, x: Tensor, mask: Tensor | None = None, cache: KeysAndValues | None = None) -> Tensor:
        if self.dropout:
            x = self.norm1(x + F.dropout(self.attend(x, mask, cache), self.dropout))
            return self.norm2(x + F.dropout(self.down(F.dropout(F.gelu(self.up(x)), self.dropout)), self.dropout))
        x = x + self.attend(self.norm1(x), mask, cache)
        return x + self.down(F.gelu(self.up(self.norm2(x))))


def bert() -> Model:
    blocks = nn.ModuleList(Block(256, 4, False, 0.1) for _ in range(4))
    embed, positions, norm, out = nn.Embedding(8000, 256), holding(128, 256), nn.LayerNorm(256), nn.Linear(256, 2)
    x, t = torch.randint(8000, (8, 128)), torch.randint(2, (8,))
    places, lengths = torch.arange(128), torch.arange(72, 129, 8).view(8, 1, 1, 1)

    def loss() -> Tensor:
        h, mask = F.dropout(norm(embed(x) + positions[0]), 0.1), places < lengths
        for block in blocks:
            h = block(h, mask)
        return F.cross_entropy(out(h[:, 0]), t)

    return nn.ModuleList([embed, positions, norm, blocks, out]), loss


def next_tokens(vocabulary: int, size: int, blocks: list[nn.Module], shape: tuple[int, int]) -> Model:
    model = nn.Sequential(nn.Embedding(vocabulary, size), *blocks, nn.Linear(size, vocabulary))
    x, t = torch.randint(vocabulary, shape), torch.randint(vocabulary, shape).flatten()
    return model, lambda: F.cross_entropy(model(x).flatten(0, 1), t)


def vit() -> Model:
    patches, positions, out = nn.Conv2d(3, 192, 4, 4), holding(64, 192), nn.Linear(192, 10)
    blocks = nn.Sequential(*(Block(192, 3, False) for _ in range(4)))
    x, t = images(patches, 16, 3, 32, 32), torch.randint(10, (16,))

    def loss() -> Tensor:
        return F.cross_entropy(out(blocks(patches(x).flatten(2).transpose(1, 2) + positions[0]).mean(1)), t)

    return nn.ModuleList([patches, positions, blocks, out]), loss


class LlamaBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2, self.angles = nn.RMSNorm(256), nn.RMSNorm(256), torch.rand(128, 32)
        self.query, self.key, self.value, self.out, self.gate, self.up = (
            nn.Linear(256, size, bias=False) for size in (256, 64, 64, 256, 688, 688)
        )
        self.down = nn.Linear(688, 256, bias=False)

    def rotated(self, x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return x * self.angles.cos() + torch.cat([-second, first], -1) * self.angles.sin()

    def forward(self, x: Tensor) -> Tensor:
        a = self.norm1(x)
        q, k, v = (layer(a).view(4, 128, -1, 32).transpose(1, 2) for layer in (self.query, self.key, self.value))
        heads = F.scaled_dot_product_attention(self.rotated(q), self.rotated(k), v, is_causal=True, enable_gqa=True)
        h = x + self.out(heads.transpose(1, 2).flatten(2))
        b = self.norm2(h)
        return h + self.down(F.silu(self.gate(b)) * self.up(b))


def decoding() -> Model:
    embed, blocks, out = nn.Embedding(4000, 256), nn.ModuleList(Block(256, 4) for _ in range(4)), nn.Linear(256, 4000)
    prompt = torch.randint(4000, (1, 64))

    def generate() -> Tensor:
        tokens = prompt
        caches: list[KeysAndValues] = [[] for _ in blocks]
        for _ in range(64):
            h = embed(tokens)
            for block, cache in zip(blocks, caches, strict=True):
                h = block(h, None, cache)
            tokens = out(h[:, -1]).argmax(1, keepdim=True)
        return tokens

    return nn.ModuleList([embed, blocks, out]).eval(), generate


def unet() -> Model:
    def stage(a: int, b: int) -> nn.Module:
        halves = ([nn.Conv2d(size, b, 3, 1, 1), nn.GroupNorm(8, b), nn.SiLU()] for size in (a, b))
        return nn.Sequential(*(layer for half in halves for layer in half))

    model = nn.ModuleList([*map(stage, (3, 32, 64, 192, 96), (32, 64, 128, 64, 32)), nn.Conv2d(32, 5, 1)])
    down1, down2, middle, up2, up1, out = model
    x, t = images(model, 4, 3, 64, 64), torch.randint(5, (4, 64, 64))

    def joined(h: Tensor, skipped: Tensor) -> Tensor:
        return torch.cat([F.interpolate(h, skipped.shape[2], mode="bilinear", align_corners=True), skipped], 1)

    def loss() -> Tensor:
        fine = down1(x)
        coarse = down2(F.max_pool2d(fine, 2))
        return F.cross_entropy(out(up1(joined(up2(joined(middle(F.max_pool2d(coarse, 2)), coarse)), fine))), t)

    return model, loss


def normalized(a: int, b: int, k: int, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(a, b, k, stride, k // 2, groups=groups, bias=False), nn.BatchNorm2d(b))


class InvertedResidual(nn.Sequential):
    def __init__(self, a: int, b: int) -> None:
        spatial = normalized(6 * a, 6 * a, 3, 1 if a == b else 2, 6 * a)
        super().__init__(normalized(a, 6 * a, 1), nn.ReLU6(), spatial, nn.ReLU6(), normalized(6 * a, b, 1))

    def forward(self, x: Tensor) -> Tensor:
        y = super().forward(x)
        return x + y if y.shape == x.shape else y


def classifying(layers: list[nn.Module], classes: int, *shape: int) -> Model:
    model = nn.Sequential(*layers)
    x, t = images(model, *shape), torch.randint(classes, shape[:1])
    return model, lambda: F.cross_entropy(model(x), t)


def mobilenet() -> Model:
    widths = [16, 24, 24, 32, 32, 64, 64]
    body = [normalized(3, 16, 3, 2), nn.ReLU6(), *map(InvertedResidual, widths, widths[1:])]
    return classifying([*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 100)], 100, 16, 3, 96, 96)


def generator() -> Model:
    model = nn.Sequential(nn.ConvTranspose2d(100, 256, 4))
    for a, b in (256, 128), (128, 64), (64, 3):
        model.extend([nn.BatchNorm2d(a), nn.ReLU(), nn.ConvTranspose2d(a, b, 4, 2, 1)])
    z, t = images(model, 32, 100, 1, 1), torch.randn(32, 3, 32, 32)
    return model, lambda: F.mse_loss(model(z).tanh(), t)


def style_transfer() -> Model:
    def layer(a: int, b: int, stride: int = 1) -> nn.Module:
        return nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(a, b, 3, stride), nn.GroupNorm(b, b), nn.ReLU())

    down, residual = nn.Sequential(layer(3, 32), layer(32, 64, 2)), nn.Sequential(layer(64, 64), layer(64, 64))
    up = nn.Sequential(nn.Upsample(96), layer(64, 32), nn.Conv2d(32, 3, 3, 1, 1))
    model = nn.ModuleList([down, residual, up])
    x = images(model, 2, 3, 96, 96)

    def loss() -> Tensor:
        h = down(x)
        return F.l1_loss(up(h + residual(h)), x)

    return model, loss


def volumes() -> Model:
    stages = [
        nn.Sequential(nn.Conv3d(a, b, 3, 1, 1), nn.BatchNorm3d(b), nn.ReLU(), nn.MaxPool3d(2))
        for a, b in ((1, 16), (16, 32), (32, 64))
    ]
    return classifying([*stages, nn.AvgPool3d(2), nn.Flatten(), nn.Linear(512, 4)], 4, 4, 1, 32, 32, 32)


def feed_forward(size: int, hidden: int) -> nn.Module:
    return nn.Sequential(nn.Linear(size, hidden), nn.GELU(), nn.Linear(hidden, size))


class MixerBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(128), nn.LayerNorm(128)
        self.across, self.within = feed_forward(64, 128), feed_forward(128, 512)

    def forward(self, x: Tensor) -> Tensor:
        h = x + self.across(self.norm1(x).transpose(1, 2)).transpose(1, 2)
        return h + self.within(self.norm2(h))


def mixer() -> Model:
    body, out = nn.Sequential(nn.Linear(48, 128), *(MixerBlock() for _ in range(4))), nn.Linear(128, 10)
    x, t = torch.randn(32, 64, 48), torch.randint(10, (32,))
    return nn.ModuleList([body, out]), lambda: F.cross_entropy(out(body(x).mean(1)), t)


class GatedLayer(nn.Module):
    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilated, self.mix = nn.Conv1d(48, 96, 2, dilation=dilation), nn.Conv1d(48, 48, 1)

    def forward(self, x: Tensor) -> Tensor:
        signal, gate = self.dilated(F.pad(x, (self.dilated.dilation[0], 0))).chunk(2, 1)
        return x + self.mix(signal.tanh() * gate.sigmoid())


def wavenet() -> Model:
    model = nn.Sequential(nn.Conv1d(1, 48, 1), *(GatedLayer(2**i) for i in range(8)), nn.Conv1d(48, 64, 1))
    x, t = torch.randn(2, 1, 4000), torch.randint(64, (2, 4000))
    return model, lambda: F.cross_entropy(model(x), t)


def gru_tagger() -> Model:
    embed, gru, out = nn.Embedding(5000, 128), nn.GRU(128, 128, 2, bidirectional=True), nn.Linear(256, 20)
    x, t = torch.randint(5000, (40, 32)), torch.randint(20, (40 * 32,))
    return nn.ModuleList([embed, gru, out]), lambda: F.cross_entropy(out(gru(embed(x))[0].flatten(0, 1)), t)


def speech() -> Model:
    features, lstm, out = nn.Conv1d(80, 128, 5, 2, 2), nn.LSTM(128, 128, 2, bidirectional=True), nn.Linear(256, 30)
    x, t = torch.randn(8, 80, 300), torch.randint(1, 30, (8, 40))

    def loss() -> Tensor:
        scores = out(lstm(F.gelu(features(x)).permute(2, 0, 1))[0])
        return F.ctc_loss(scores.log_softmax(2), t, [150] * 8, [40] * 8)

    return nn.ModuleList([features, lstm, out]), loss


def text_cnn() -> Model:
    embed, out = nn.Embedding(10000, 128), nn.Linear(300, 5)
    filters = nn.ModuleList(nn.Conv1d(128, 100, size) for size in (3, 4, 5))
    x, t = torch.randint(10000, (50, 60)), torch.randint(5, (50,))

    def loss() -> Tensor:
        words = embed(x).transpose(1, 2)
        return F.cross_entropy(out(F.dropout(torch.cat([conv(words).relu().max(2)[0] for conv in filters], 1))), t)

    return nn.ModuleList([embed, filters, out]), loss


def recommender() -> Model:
    users, items = nn.Embedding(200_000, 64), nn.Embedding(50_000, 64)
    score = nn.Sequential(nn.Linear(192, 128), nn.ReLU(), nn.Linear(128, 1))
    user, item = torch.randint(200_000, (2048,)), torch.randint(50_000, (2048,))
    clicked = torch.randint(2, (2048, 1)).float()

    def loss() -> Tensor:
        u, v = users(user), items(item)
        return F.binary_cross_entropy_with_logits(score(torch.cat([u, v, u * v], 1)), clicked)

    return nn.ModuleList([users, items, score]), loss


def pinn() -> Model:
    *hidden, out = model = nn.ModuleList(map(nn.Linear, (2, 64, 64, 64), (64, 64, 64, 1)))
    points = torch.rand(4096, 2)

    def loss() -> Tensor:
        h = x = points.detach().requires_grad_()
        for layer in hidden:
            h = layer(h).sin()
        u = out(h)[:, 0]
        slopes = torch.autograd.grad(u.sum(), x, create_graph=True)[0]
        u_x = slopes[:, 0]
        u_xx = torch.autograd.grad(u_x.sum(), x, create_graph=True)[0][:, 0]
        return (slopes[:, 1] + u * u_x - 0.01 * u_xx).square().mean()

    return model, loss


def graph() -> Model:
    layers = nn.ModuleList(
        nn.ModuleList([*(nn.Linear(64, n) for n in (64, 64, 2)), nn.LayerNorm(64)]) for _ in range(3)
    )
    out, x, t = nn.Linear(64, 7), torch.randn(5000, 64), torch.randint(7, (5000,))
    sources, targets = torch.randint(5000, (2, 50_000))

    def loss() -> Tensor:
        h = x
        for own, message, gate, norm in layers:
            sending, receiving = gate(h).chunk(2, 1)
            weights = (sending.index_select(0, sources) + receiving.index_select(0, targets)).sigmoid()
            h = norm(own(h).index_add(0, targets, message(h).index_select(0, sources) * weights)).relu()
        return F.cross_entropy(out(h), t)

    return nn.ModuleList([layers, out]), loss


def vae() -> Model:
    encode = nn.Sequential(nn.Linear(784, 400), nn.ReLU(), nn.Linear(400, 40))
    decode = nn.Sequential(nn.Linear(20, 400), nn.ReLU(), nn.Linear(400, 784))
    x = torch.rand(128, 784)

    def loss() -> Tensor:
        mean, ln_var = encode(x).chunk(2, 1)
        logits = decode(mean + (0.5 * ln_var).exp() * torch.randn_like(mean))
        divergence = 0.5 * (mean.square() + ln_var.exp() - ln_var - 1).sum()
        return F.binary_cross_entropy_with_logits(logits, x, reduction="sum") + divergence

    return nn.ModuleList([encode, decode]), loss


def experts() -> Model:
    router, networks = nn.Linear(128, 8), nn.ModuleList(feed_forward(128, 256) for _ in range(8))
    x, row_numbers = torch.randn(2048, 128), torch.arange(2048).view(-1, 1).expand(2048, 2)

    def loss() -> Tensor:
        scores, chosen = router(x).topk(2)
        shares, y = scores.softmax(1), torch.zeros_like(x)
        for expert, network in enumerate(networks):
            is_chosen = chosen == expert
            rows = row_numbers[is_chosen]
            y = y.index_add(0, rows, network(x.index_select(0, rows)) * shares[is_chosen].unsqueeze(1))
        return F.mse_loss(y, x)

    return nn.ModuleList([router, networks]), loss


MODELS: dict[str, Callable[[], Model]] = {
    "long_context": lambda: next_tokens(256, 128, [Block(128, 2), Block(128, 2)], (1, 2048)),
    "large_vocabulary": lambda: next_tokens(32000, 128, [Block(128, 2)], (4, 64)),
    "llama": lambda: next_tokens(1000, 256, [LlamaBlock() for _ in range(3)], (4, 128)),
    **{make.__name__: make for make in (bert, vit, decoding, unet, mobilenet, generator, style_transfer, volumes)},
    **{make.__name__: make for make in (mixer, wavenet, gru_tagger, speech, text_cnn)},
    **{make.__name__: make for make in (recommender, pinn, graph, vae, experts)},
}
