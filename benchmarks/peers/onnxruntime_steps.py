#!/usr/bin/env python3
"""Times an ONNX model in ONNX Runtime, with all its optimizations, and prints one JSON line."""

import json
import statistics
import sys
import time

import numpy as np
import onnxruntime


def main() -> None:
    path, workload = sys.argv[1:]
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    generator = np.random.default_rng(0)
    inputs = {x.name: generator.standard_normal(x.shape, np.float32) for x in session.get_inputs()}
    means = []
    for _ in range(8):
        start, count = time.perf_counter(), 0
        while time.perf_counter() - start < 0.3:
            session.run(None, inputs)
            count += 1
        means.append(1e3 * (time.perf_counter() - start) / count)
    print(json.dumps({"peer": "onnxruntime", "workload": workload, "ms_per_step": statistics.median(means[1:])}))


if __name__ == "__main__":
    main()
