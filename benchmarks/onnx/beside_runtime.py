"""Compares the results and the speed of imported models with ONNX Runtime's, and their gradients with PyTorch's.

scripts/onnx-check runs it as: beside_runtime.py PROGRAMS DOWNLOADS [PART_OF_A_NAME...]
"""

import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers

ROUNDS = 3
PROGRAMS, DOWNLOADS = Path(sys.argv[1]), Path(sys.argv[2])
WORK = DOWNLOADS / "exported"
Arrays = dict[str, np.ndarray]


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.model(x)[0]


def published(name: str) -> torch.nn.Module:
    if name == "whisper-tiny":
        return FirstOutput(transformers.WhisperModel.from_pretrained(DOWNLOADS / name).encoder).eval()
    return FirstOutput(transformers.AutoModelForImageClassification.from_pretrained(DOWNLOADS / name)).eval()


def cases() -> Iterator[tuple[str, Path, Arrays]]:
    random = np.random.default_rng(1)
    for batch, length in ((1, 24), (16, 100)):
        ids = random.integers(1000, 20000, (batch, length))
        mask = (np.arange(length) < length - 3 * np.arange(batch)[:, None]).astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        yield f"MiniLM, {batch} x {length}", DOWNLOADS / "all-MiniLM-L6-v2/onnx/model.onnx", inputs
        if batch == 1:
            yield f"MiniLM, quantized, 1 x {length}", DOWNLOADS / "all-MiniLM-L6-v2/onnx/model_quantized.onnx", inputs
    speech = {
        "input": random.integers(3, 100, (1, 80)),
        "input_lengths": np.array([80]),
        "scales": np.array([0, 1, 0], "f4"),
    }
    yield "Piper", next(DOWNLOADS.glob("piper-voices/**/en_US-ljspeech-medium.onnx")), speech
    image = (1, 3, 224, 224)
    for name, shape in (("resnet-50", image), ("vit-base-patch16-224", image), ("whisper-tiny", (1, 80, 3000))):
        x = random.standard_normal(shape, np.float32)
        for exporter in ("TorchScript", "dynamo"):
            path = WORK / f"{name}.{exporter}.onnx"
            if not path.exists():
                example = (torch.from_numpy(x),)
                torch.onnx.export(
                    published(name), example, path, input_names=["x"], dynamo=exporter == "dynamo", verbose=False
                )
            yield f"{name}, {exporter}", path, {"x": x}


def runtime_milliseconds(session: onnxruntime.InferenceSession, inputs: Arrays) -> float:
    times: list[float] = []
    while sum(times[3:]) < 2000:
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(1000 * (time.perf_counter() - start))
    time.sleep(0.3)  # its workers spin for a while
    return statistics.median(times[3:])


def first_outputs(model: Path, session: onnxruntime.InferenceSession, inputs: Arrays) -> tuple[np.ndarray, np.ndarray]:
    given, results = WORK / "inputs.npz", WORK / "outputs.npz"
    np.savez(given, allow_pickle=False, **inputs)
    subprocess.run([PROGRAMS / "catena", "run", model, "--inputs", given, "--outputs", results], check=True)
    ours, theirs = np.load(results)[session.get_outputs()[0].name], session.run(None, inputs)[0]
    if ours.shape != theirs.shape:
        sys.exit(f"{model} gives the shape {ours.shape} instead of {theirs.shape}")
    return ours, theirs


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


def compare(name: str, model: Path, inputs: Arrays) -> bool:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model, options)
    if "quantized" in name:
        # Once a last bit makes one code round the other way, later layers round differently everywhere. ONNX Runtime
        # then differs as much from itself with its optimizer off. So the median over several inputs counts.
        variants = [inputs | {"input_ids": inputs["input_ids"] + shift} for shift in range(15)]
        cosines = sorted(cosine(*first_outputs(model, session, variant)) for variant in variants)
        agrees, difference = cosines[7] >= 0.999, f"cosine {cosines[7]:.4f}, at least {cosines[0]:.4f}"
    else:
        ours, theirs = first_outputs(model, session, inputs)
        error = np.abs(ours - theirs).max() / np.abs(theirs).max()
        agrees, difference = error <= 1e-4, f"{error:.0e}"
    command = [PROGRAMS / "catena-bench-onnx", model, WORK / "inputs.npz"]
    rounds = [(runtime_milliseconds(session, inputs), float(subprocess.check_output(command))) for _ in range(ROUNDS)]
    peer, own = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratios = sorted(a / b for a, b in rounds)
    speed = f"{own:.1f} | {peer:.1f} | {statistics.median(ratios):.2f}x | {ratios[0]:.2f} to {ratios[-1]:.2f}"
    print(f"| {name} | {difference} | {speed} |", flush=True)
    return bool(agrees)


def compare_gradients() -> bool:
    """Both sides use float64, because in float32 a ReLU near 0 may switch, which changes a gradient by far more."""
    model, x, labels = published("resnet-50").train(), torch.randn(4, 3, 96, 96), torch.tensor([3, 500, 7, 999])
    path, given, results = WORK / "training.onnx", WORK / "inputs.npz", WORK / "gradients.npz"
    mode = torch.onnx.TrainingMode.TRAINING
    torch.onnx.export(model, (x,), path, input_names=["x"], dynamo=False, training=mode, do_constant_folding=False)
    np.savez(given, x=x.numpy(), labels=labels.numpy())
    subprocess.run([PROGRAMS / "catena-bench-onnx", path, given, results], check=True)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eps = float(np.float32(layer.eps))  # as the file holds it
    torch.nn.functional.cross_entropy(model.double()(x.double()), labels).backward()
    ours, theirs = np.load(results), {name: np.asarray(p.grad) for name, p in model.named_parameters()}
    error = max(np.abs(ours[name] - wanted).max() / np.abs(wanted).max() for name, wanted in theirs.items())
    print(
        f"The gradients of ResNet-50's {len(theirs)} parameters differ from PyTorch's"
        f" by {error:.0e} of the largest in each"
    )
    return set(ours) == set(theirs) and error < 1e-8


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    WORK.mkdir(exist_ok=True)
    wanted = sys.argv[3:] or [""]
    print("| Model | Difference | Catena, ms | ONNX Runtime, ms | Ratio | Range |\n|---|---:|---:|---:|---:|---:|")
    outcomes = [compare(*case) for case in cases() if any(part in case[0] for part in wanted)]
    if any(part in "gradients" for part in wanted):
        outcomes.append(compare_gradients())
    sys.exit(0 if all(outcomes) else "Some results differ by more than they may")


if __name__ == "__main__":
    main()
