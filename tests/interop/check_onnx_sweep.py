"""Checks the models of the test OnnxSweep.* with onnx.checker, and compares ONNX Runtime's outputs with Catena's."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops import op_conv_transpose

# ONNX Runtime has no float64 kernel for these, and a cast would lose digits. Nor does it pool over more than 3 axes.
WITHOUT_FLOAT64 = {"AveragePool", "Conv", "ConvTranspose"}
POOLINGS = {"AveragePool", "MaxPool"}
RELATIVE_ERROR = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}
# These subtract nearly equal terms, in Catena too, so a small result is only as good as a result of 1.
CANCELLING = {"Bernoulli", "Categorical", "LogNormal", "Normal", "gaussian_kl_divergence", "log_softmax"}
# These are accurate relative to their largest result. Once a product overflows, the order of the sum decides between
# an infinity and NaN.
SUMS_OF_PRODUCTS = {"BatchNormalization", "Conv", "ConvTranspose", "DFT", "Gemm", "MatMul"}


class ConvTranspose(op_conv_transpose.ConvTranspose):
    """The reference evaluator's own fails on groups of several channels."""

    op_domain = ""

    def _run(self, x, weights, bias=None, group=1, **attributes):
        biases = [None] * group if bias is None else np.split(bias, group)
        parts = zip(np.split(x, group, axis=1), np.split(weights, group), biases, strict=True)
        run = super()._run
        return (np.concatenate([run(*part, group=1, **attributes)[0] for part in parts], axis=1),)


def products_overflow(inputs):
    return any(x.dtype.kind == "f" and (np.isfinite(x) & np.isinf(x * x)).any() for x in inputs.values())


def needs_the_reference(model, dtype):
    return any(
        (dtype == "float64" and node.op_type in WITHOUT_FLOAT64)
        or (node.op_type in POOLINGS and len(onnx.helper.get_node_attr_value(node, "kernel_shape")) > 3)
        for node in model.graph.node
    )


def runtime(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    bfloat16 = onnx.TensorProto.BFLOAT16
    narrowed = {x.name for x in model.graph.input if x.type.tensor_type.elem_type == bfloat16}

    def run(inputs):
        # NumPy has no bfloat16, so those inputs were saved as float32.
        bits = {name: np.array(inputs[name].view("u4") >> 16, "u2") for name in narrowed}
        typed = {name: onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(x, bfloat16) for name, x in bits.items()}
        return session.run(None, inputs | typed)

    return run


def disagreement(actual, group, least_size):
    """`group` holds Catena's result, and then its results for inputs that are a few roundings away."""
    expected = group[0]
    if actual.dtype != group.dtype or actual.shape != expected.shape:
        return f"{actual.dtype}{actual.shape} is not {group.dtype}{expected.shape}"
    agrees = actual == expected
    if group.dtype.kind == "f":
        wide = group.astype("f8")
        sensitivity = np.nan_to_num(np.abs(wide - wide[0]), nan=np.inf, posinf=np.inf).max(axis=0)
        limits = np.finfo(group.dtype)
        # Kernels may flush denormals, except those of float16, which they compute in float32.
        floor = float(limits.smallest_subnormal if group.dtype == "f2" else 100 * limits.tiny)
        allowed = RELATIVE_ERROR[group.dtype.name] * np.maximum(np.abs(wide[0]), least_size) + 8 * sensitivity + floor
        agrees |= np.isfinite(expected) & (np.abs(actual - wide[0]) <= allowed)
        agrees |= ((group == actual) | (np.isnan(group) & np.isnan(actual))).any(axis=0)
    wrong = ~np.asarray(agrees)
    if not wrong.any():
        return None
    return f"{actual[wrong][:3]} is not {np.asarray(expected)[wrong][:3]} at {np.flatnonzero(wrong)[:3]}"


def faults(path):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    if any(y.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for y in model.graph.output):
        return  # an input that is passed on as it is
    if needs_the_reference(model, path.suffixes[0][1:]):
        by_reference.append(path)
        evaluator = ReferenceEvaluator(model, new_ops=[ConvTranspose])
        run = lambda inputs: evaluator.run(None, inputs)  # noqa: E731
    else:
        run = runtime(model)
    arrays = dict(np.load(path.with_suffix(".npz")))
    count = len(arrays["input_0"])
    cancels = path.name.split(".")[0].split("__")[0] in CANCELLING
    sums_products = any(node.op_type in SUMS_OF_PRODUCTS for node in model.graph.node)
    has_transform = any(node.op_type == "DFT" for node in model.graph.node)
    for k in range(count):
        inputs = {x.name: arrays[f"input_{i}"][k, ...] for i, x in enumerate(model.graph.input)}
        # Which frequencies an infinity or a NaN reaches depends on the algorithm of the transform.
        spreads_infinity = has_transform and not all(np.isfinite(x).all() for x in inputs.values())
        if spreads_infinity or (sums_products and products_overflow(inputs)):
            continue
        for i, actual in enumerate(run(inputs)):
            group = np.split(arrays[f"output_{i}"], count)[k]
            largest = np.abs(group[np.isfinite(group)].astype("f8")).max(initial=0)
            least_size = 1 if cancels else largest if sums_products else 0
            if problem := disagreement(np.asarray(actual), group, least_size):
                yield f"run {k}, output {i}: {problem}"


onnxruntime.set_default_logger_severity(4)
np.seterr(all="ignore")
models = sorted(Path(sys.argv[1], "sweep").glob("*.onnx"))
assert models
by_reference = []
failed = 0
for path in models:
    try:
        problems = list(faults(path))
    except Exception as error:  # the other models are still worth a report
        problems = [f"{type(error).__name__}: {str(error)[:300]}"]
    failed += bool(problems)
    for problem in problems[:4]:
        print(f"{path.stem}: {problem}")
if failed:
    sys.exit(f"{failed} of {len(models)} exported functions differ from Catena")
print(f"{len(models)} exported functions agree with Catena, {len(by_reference)} of them in ONNX's reference evaluator")
