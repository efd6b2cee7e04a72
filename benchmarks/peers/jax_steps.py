#!/usr/bin/env python3
"""Times some workloads of docs/performance.md in JAX, with the whole step under `jit`, one JSON line each."""

import argparse
import json
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

# The parameters as nested lists, the loss as a function of them and of a batch, the batch, and the optimizer.
Workload = tuple[Any, Callable[..., Array], tuple[Array, ...], Any]
RANDOM = np.random.default_rng(0)


def normal(*shape: int, scale: float = 1) -> Array:
    return jnp.asarray(scale * RANDOM.standard_normal(shape), jnp.float32)


def dense(a: int, b: int) -> list[Array]:
    return [normal(a, b, scale=a**-0.5), jnp.zeros(b)]


def linear(layer: list[Array], x: Array) -> Array:
    return x @ layer[0] + layer[1]


def stack(layers: list[list[Array]], activation: Callable[[Array], Array], x: Array) -> Array:
    for layer in layers[:-1]:
        x = activation(linear(layer, x))
    return linear(layers[-1], x)


def standardized(x: Array, axes: tuple[int, ...], gamma: Array, beta: Array) -> Array:
    return (x - x.mean(axes, keepdims=True)) * jax.lax.rsqrt(x.var(axes, keepdims=True) + 1e-5) * gamma + beta


def filters(a: int, b: int, k: int = 3) -> list[Array]:
    return [normal(k, k, a, b, scale=(k * k * a) ** -0.5), jnp.ones(b), jnp.zeros(b)]


def conv_bn(layer: list[Array], x: Array, stride: int = 1) -> Array:
    """Keeps no running statistics, which favours JAX a little."""
    pad = [(len(layer[0]) // 2,) * 2] * 2
    y = jax.lax.conv_general_dilated(x, layer[0], (stride, stride), pad, dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return standardized(y, (0, 1, 2), *layer[1:])


def classifier(
    params: Any, model: Callable[[Any, Array], Array], x: Array, classes: int, optimizer: Any = None
) -> Workload:
    t = jnp.asarray(RANDOM.integers(classes, size=jax.eval_shape(model, params, x).shape[:-1]))

    def loss(p: Any, x: Array, t: Array) -> Array:
        return jnp.mean(optax.softmax_cross_entropy_with_integer_labels(model(p, x), t))

    return params, loss, (x, t), optimizer or optax.adam(1e-3)


def chain() -> Workload:
    def loss(w: Array) -> Array:
        h = w
        for _ in range(333):
            h = jnp.tanh(h * w + w)
        return h.sum()

    return jnp.asarray(RANDOM.random(16), jnp.float32), loss, (), optax.sgd(1e-6)


def tiny_mlp() -> Workload:
    layers = [dense(32, 64), dense(64, 64), dense(64, 4)]
    return classifier(layers, lambda p, x: stack(p, jax.nn.relu, x), normal(32, 32), 4)


def cnn() -> Workload:
    def model(p: Any, x: Array) -> Array:
        for layer in p[:2]:
            x = jax.nn.relu(conv_bn(layer, x))
            x = x.reshape(64, x.shape[1] // 2, 2, x.shape[2] // 2, 2, -1).max((2, 4))
        return stack(p[2:], jax.nn.relu, x.reshape(64, -1))

    layers = [filters(1, 32), filters(32, 64), dense(3136, 128), dense(128, 10)]
    return classifier(layers, model, normal(64, 28, 28, 1), 10)


def resnet20() -> Workload:
    def model(p: Any, x: Array) -> Array:
        x = jax.nn.relu(conv_bn(p[0], x))
        for first, second, *skip in p[1:-1]:
            y = conv_bn(second, jax.nn.relu(conv_bn(first, x, 1 + len(skip))))
            x = jax.nn.relu(y + (conv_bn(skip[0], x, 2) if skip else x))
        return linear(p[-1], x.mean((1, 2)))

    widths = [16] * 4 + [32] * 3 + [64] * 3
    pairs = pairwise(widths)
    blocks = [[filters(a, b), filters(b, b), *([filters(a, b, 1)] if a != b else [])] for a, b in pairs]
    sgd = optax.chain(optax.add_decayed_weights(1e-4), optax.sgd(0.01, 0.9))
    return classifier([filters(3, 16), *blocks, dense(64, 10)], model, normal(64, 32, 32, 3), 10, sgd)


def transformer() -> Workload:
    def model(p: Any, tokens: Array) -> Array:
        x = p[0][tokens]
        for norm1, qkv, out, norm2, feed in p[1:-2]:
            q, k, v = jnp.split(linear(qkv, standardized(x, (2,), *norm1)).reshape(16, 64, 12, 32), 3, 2)
            x = x + linear(out, jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape))
            x = x + stack(feed, partial(jax.nn.gelu, approximate=False), standardized(x, (2,), *norm2))
        return linear(p[-1], standardized(x, (2,), *p[-2]))

    def norm() -> list[Array]:
        return [jnp.ones(128), jnp.zeros(128)]

    blocks = [[norm(), dense(128, 384), dense(128, 128), norm(), [dense(128, 512), dense(512, 128)]] for _ in range(4)]
    tokens = jnp.asarray(RANDOM.integers(96, size=(16, 64)))
    return classifier([normal(96, 128), *blocks, norm(), dense(128, 96)], model, tokens, 96)


def pinn() -> Workload:
    def loss(p: Any, points: Array) -> Array:
        slopes_at = jax.grad(lambda x: stack(p, jnp.sin, x).sum())
        slopes = slopes_at(points)
        u_xx = jax.grad(lambda x: slopes_at(x)[:, 0].sum())(points)[:, 0]
        return jnp.mean((slopes[:, 1] + stack(p, jnp.sin, points)[:, 0] * slopes[:, 0] - 0.01 * u_xx) ** 2)

    layers = [dense(2, 64), dense(64, 64), dense(64, 64), dense(64, 1)]
    return layers, loss, (jnp.asarray(RANDOM.random((4096, 2)), jnp.float32),), optax.adam(1e-3)


WORKLOADS = {make.__name__: make for make in (chain, tiny_mlp, cnn, resnet20, transformer, pinn)}


def median_step_ms(workload: Workload, seconds: float) -> float:
    """The median over seven windows, after one that is dropped."""
    params, loss, batch, optimizer = workload

    @partial(jax.jit, donate_argnums=0)
    def step(state: Any, batch: tuple[Array, ...]) -> tuple[Any, Array]:
        value, gradients = jax.value_and_grad(loss)(state[0], *batch)
        updates, moments = optimizer.update(gradients, state[1], state[0])
        return (optax.apply_updates(state[0], updates), moments), value

    state, _ = jax.block_until_ready(step((params, optimizer.init(params)), batch))
    means = []
    for _ in range(8):
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < seconds:
            state, value = step(state, batch)
            value.block_until_ready()
            count += 1
        means.append(1e3 * (time.perf_counter() - start) / count)
    return statistics.median(means[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=list(WORKLOADS))
    parser.add_argument("--window-ms", type=float, default=300, help="the length of each timed window")
    args = parser.parse_args()
    workload = WORKLOADS[args.workload]()
    parameters = sum(math.prod(x.shape) for x in jax.tree.leaves(workload[0]))
    milliseconds = median_step_ms(workload, args.window_ms / 1e3)
    print(json.dumps({"peer": "jax", "workload": args.workload, "parameters": parameters, "ms_per_step": milliseconds}))


if __name__ == "__main__":
    main()
