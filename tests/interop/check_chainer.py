"""Loads the files of the test ForOtherTools.Chainer into Chainer, and takes the same step."""

import sys
from pathlib import Path

import chainer
import numpy as np
from chainer import serializers
from from_chainer import classifier, equal_layers

folder = Path(sys.argv[1])
expected = np.load(folder / "for_chainer.npz")
x, t = expected["x"], expected["t"]

for extension, load in [("npz", serializers.load_npz), ("h5", serializers.load_hdf5)]:
    model = classifier()
    optimizer = chainer.optimizers.Adam(0.01).setup(model)
    load(folder / f"model.{extension}", model)
    load(folder / f"optimizer.{extension}", optimizer)
    optimizer.update(model, x, t)
    assert optimizer.t == 4
    with chainer.using_config("train", False):
        np.testing.assert_allclose(model.predictor(x).array, expected["after_a_step"], atol=1e-5)

    for count in range(3):
        layers = equal_layers(count)
        load(folder / f"equal_{count}.{extension}", layers)
        np.testing.assert_allclose(layers(x).array, expected[f"equal_{count}"], atol=1e-5)

    lazy = chainer.links.Linear(None, 2)
    load(folder / f"lazy.{extension}", lazy)
    assert lazy.W.array is None
    assert list(lazy.b.array) == [3, 3]
print(f"Chainer {chainer.__version__} agrees")
