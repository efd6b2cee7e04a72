"""Runs the node cases of the onnx package through `catena run`: check_onnx_nodes.py CATENA [DEVICE [PATTERN]]

A case may be refused at import. It must never give a wrong answer, fail while it runs, or crash.
"""

import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import safetensors.numpy
from onnx.backend.test.loader import load_model_tests

FEWEST_PASSES = 1750
DTYPES = {1, 2, 3, 5, 6, 7, 9, 10, 11, 16}
# Their shapes and dtypes are checked, and their values are not.
RANDOM = re.compile(r"test_(bernoulli.*|training_dropout(_default)?(_mask)?)")


def has_only_known_tensors(model):
    values = [*model.graph.input, *model.graph.output]
    return all(value.type.tensor_type.elem_type in DTYPES for value in values)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def difference(got, wanted, case):
    if got.shape != wanted.shape or got.dtype != wanted.dtype:
        return f"{got.dtype} {got.shape} instead of {wanted.dtype} {wanted.shape}"
    if RANDOM.fullmatch(case.name):
        return None
    if wanted.dtype.kind in "biu":
        agrees = got == wanted
    else:
        # A 16-bit result may differ in its last two bits.
        rtol = max(case.rtol, 4 * float(ml_dtypes.finfo(wanted.dtype).eps)) if wanted.itemsize == 2 else case.rtol
        agrees = np.isclose(got.astype(float), wanted.astype(float), rtol, case.atol, equal_nan=True)
    return None if agrees.all() else f"{got[~agrees][:4]} instead of {wanted[~agrees][:4]}"


def outcome_of(case, command, folder):
    """Returns "passed", "refused" or "wrong", and the reason."""
    model, inputs, outputs = (str(folder / name) for name in ("model.onnx", "in.safetensors", "out.safetensors"))
    onnx.save(case.model, model)
    graph = case.model.graph
    for given, expected in case.data_sets:
        arrays = {value.name: as_array(array).copy(order="C") for value, array in zip(graph.input, given, strict=True)}
        safetensors.numpy.save_file(arrays, inputs)
        run = subprocess.run(
            [*command, model, "--inputs", inputs, "--outputs", outputs], capture_output=True, text=True
        )
        if run.returncode != 0:
            refusal = re.search("does not support (.*)", run.stderr) if run.returncode == 2 else None
            return ("refused", refusal[1]) if refusal else ("wrong", f"status {run.returncode}: {run.stderr.strip()}")
        results = safetensors.numpy.load_file(outputs)
        for value, wanted in zip(graph.output, expected, strict=True):
            if problem := difference(results[value.name], as_array(wanted), case):
                return "wrong", f"{value.name} is {problem}"
    return "passed", ""


def main(catena, device="cpu", pattern=""):
    warnings.simplefilter("ignore")
    cases = [case for case in load_model_tests(kind="node") if has_only_known_tensors(case.model)]
    counts, refusals = Counter(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            if not re.search(pattern, case.name):
                continue
            outcome, reason = outcome_of(case, [catena, "run", "--device", device], Path(folder))
            counts[outcome] += 1
            if outcome == "wrong":
                print(f"{case.name}: {reason}")
            if outcome == "refused":
                refusals[reason] += 1
    for reason, count in refusals.most_common():
        print(f"{count} refused for {reason}")
    print(
        f"Of {counts.total()} node cases, {counts['passed']} pass,"
        f" {counts['refused']} are refused, {counts['wrong']} are wrong"
    )
    sys.exit(counts["wrong"] > 0 or (not pattern and counts["passed"] < FEWEST_PASSES))


main(*sys.argv[1:])
