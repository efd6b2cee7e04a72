"""Python calls the C interface through ctypes, on NumPy's arrays, and gets the results of PyTorch and ONNX Runtime."""

import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file

TESTS = Path(__file__).resolve().parent.parent
POINTER, TEXT, SIZE = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t

python = ctypes.pythonapi
python.PyCapsule_GetPointer.argtypes, python.PyCapsule_GetPointer.restype = [ctypes.py_object, TEXT], POINTER
python.PyCapsule_New.argtypes, python.PyCapsule_New.restype = [POINTER, TEXT, POINTER], ctypes.py_object

catena = ctypes.CDLL(sys.argv[1])
catena.catena_open.argtypes, catena.catena_open.restype = [TEXT, TEXT], POINTER
catena.catena_close.argtypes = catena.catena_output_count.argtypes = catena.catena_input_count.argtypes = [POINTER]
catena.catena_input_name.argtypes = [POINTER, SIZE]
catena.catena_input_name.restype = catena.catena_last_error.restype = TEXT
catena.catena_run.argtypes = catena.catena_run_versioned.argtypes = [POINTER, POINTER, SIZE, POINTER, SIZE]


class Output:
    def __init__(self, tensor, name):
        self.tensor, self.name = tensor, name

    def __dlpack__(self, **_):
        return python.PyCapsule_New(self.tensor, self.name, None)

    def __dlpack_device__(self):
        return (1, 0)


def run(model, *arrays, versioned=True):
    capsules = [array.__dlpack__() for array in arrays]
    inputs = (POINTER * len(arrays))(*(python.PyCapsule_GetPointer(capsule, b"dltensor") for capsule in capsules))
    outputs = (POINTER * catena.catena_output_count(model))()
    function, name = (
        (catena.catena_run_versioned, b"dltensor_versioned") if versioned else (catena.catena_run, b"dltensor")
    )
    if function(model, inputs, len(inputs), outputs, len(outputs)) != 0:
        raise RuntimeError(catena.catena_last_error().decode())
    return [np.from_dlpack(Output(tensor, name)) for tensor in outputs]


def opened(path):
    model = catena.catena_open(bytes(TESTS / path), None)
    assert model, catena.catena_last_error()
    return model


def check_close(ours, theirs):
    assert ours.shape == theirs.shape and ours.dtype == theirs.dtype and ours.flags.c_contiguous
    assert np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()


for name in ["llama", "gpt2", "vit", "bert", "roberta_sequence"]:
    expected = load_file(TESTS / "pretrained/fixtures" / name / "expected.safetensors")
    model = opened(f"pretrained/fixtures/{name}")
    more = [expected["mask"].astype(np.int64), expected["types"]] if "bert" in name else []
    for versioned in (True, False):
        check_close(run(model, expected["x"], *more, versioned=versioned)[0], expected["y"])
    catena.catena_close(model)

for name, file in [("resnet", "resnet.npz"), ("encoder_17", "encoder_inputs.npz")]:
    model = opened(f"onnx/fixtures/{name}.onnx")
    session = onnxruntime.InferenceSession(TESTS / f"onnx/fixtures/{name}.onnx")
    names = [catena.catena_input_name(model, i).decode() for i in range(catena.catena_input_count(model))]
    assert names == [value.name for value in session.get_inputs()]
    stored = np.load(TESTS / "onnx/fixtures" / file)
    inputs = [np.asfortranarray(stored[key if key in stored else "x"]) for key in names]
    expected = session.run(None, dict(zip(names, inputs, strict=True)))
    with ThreadPoolExecutor(4) as pool:
        for call in [pool.submit(run, model, *inputs) for _ in range(8)]:
            for ours, theirs in zip(call.result(), expected, strict=True):
                check_close(ours, theirs)
                assert ours.flags.writeable
    catena.catena_close(model)

assert catena.catena_open("größe.onnx".encode(), None) is None and "größe.onnx" in catena.catena_last_error().decode()
