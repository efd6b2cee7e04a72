"""Reads the files of the test ForOtherTools.Arrays with NumPy, h5py and safetensors."""

import sys
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import safetensors.numpy

folder = Path(sys.argv[1])
NAMES = ["bool", "int8", "int16", "int32", "int64", "uint8", "float16", "float32", "float64"]
TABLE = np.arange(6).reshape(2, 3).T
EXPECTED = {f"table/{name}": TABLE.astype(name) for name in NAMES}
EXPECTED |= {
    "scalar": np.array(2.5),
    "empty": np.zeros((0, 3), "f4"),
    "table/bfloat16": TABLE.astype(ml_dtypes.bfloat16),
}


def check(arrays):
    for key, expected in EXPECTED.items():
        actual = np.asarray(arrays[key])
        if key == "table/bfloat16":
            actual = actual.view(ml_dtypes.bfloat16)
        assert (actual.dtype, actual.shape, actual.tobytes()) == (expected.dtype, expected.shape, expected.tobytes()), (
            key
        )


for stem in ["arrays", "compressed"]:
    check(np.load(folder / f"{stem}.npz"))
    with h5py.File(folder / f"{stem}.h5") as file:
        check({key: file[key][()] for key in EXPECTED})
check(safetensors.numpy.load_file(folder / "arrays.safetensors"))
np.testing.assert_array_equal(np.load(folder / "table.npy"), TABLE.astype("f4"), strict=True)

assert np.load(folder / "note.npz")["text"] == "größe"
with h5py.File(folder / "note.h5") as file:
    assert file["text"].asstr()[()] == "größe"
    assert file["none"].shape is None
with safetensors.safe_open(folder / "note.safetensors", "numpy") as file:
    assert file.metadata()["_catena/text/text"] == "größe"
print(f"NumPy {np.__version__}, h5py {h5py.__version__} and safetensors {safetensors.__version__} agree")
