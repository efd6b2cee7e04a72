"""Runs the models of the tests OnnxExport.* in ONNX Runtime, and compares the outputs with Catena's."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

onnxruntime.set_default_logger_severity(3)
models = sorted(Path(sys.argv[1]).glob("*.onnx"))
assert models
largest = 0.0
for path in models:
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    runs = sorted(path.parent.glob(f"{path.stem}.run*.npz"))
    assert len(runs) == 2, path
    for run in runs:
        arrays = np.load(run)
        outputs = session.run(None, {x.name: arrays[f"input_{i}"] for i, x in enumerate(session.get_inputs())})
        assert len(outputs) == sum(key.startswith("output_") for key in arrays)
        for i, actual in enumerate(outputs):
            expected = arrays[f"output_{i}"]
            np.testing.assert_allclose(
                actual, expected, rtol=0, atol=1e-4, equal_nan=False, strict=True, err_msg=f"{run} {i}"
            )
            largest = max(largest, np.abs(actual.astype("f8") - expected).max(initial=0))
print(f"ONNX Runtime {onnxruntime.__version__} agrees on {len(models)} models, to {largest:.1e}")
