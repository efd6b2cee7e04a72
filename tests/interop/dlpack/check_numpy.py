"""NumPy and Catena work on the same memory through DLPack, and let go of it afterwards."""

import ctypes
import sys

import numpy as np

python = ctypes.pythonapi
python.PyCapsule_GetPointer.argtypes = python.PyCapsule_SetName.argtypes = [ctypes.py_object, ctypes.c_char_p]
python.PyCapsule_GetPointer.restype = ctypes.c_void_p
python.PyCapsule_New.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p]
python.PyCapsule_New.restype = ctypes.py_object
bridge = ctypes.PyDLL(sys.argv[1]).double_and_rotate
bridge.argtypes, bridge.restype = [ctypes.c_void_p], ctypes.c_void_p
FRESH, USED = b"dltensor", b"used_dltensor"


class ThroughCatena:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **_):
        capsule = self.array.__dlpack__()
        tensor = python.PyCapsule_GetPointer(capsule, FRESH)
        python.PyCapsule_SetName(capsule, USED)
        return python.PyCapsule_New(bridge(tensor), FRESH, None)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


for dtype in ["int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"]:
    part = np.arange(24, dtype=dtype).reshape(4, 6)[::-1, 1::2]
    expected, owners = 2 * part, sys.getrefcount(part)
    result = np.from_dlpack(ThroughCatena(part))
    assert result.dtype == dtype and np.shares_memory(result, part)
    assert np.array_equal(part, expected) and np.array_equal(result, np.rot90(expected, -1))
    del result
    assert sys.getrefcount(part) == owners
