#!/usr/bin/env python3
"""One epoch of train_mnist or train_cifar in PyTorch, with evaluation. It prints the seconds that both took."""

import gzip
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from pytorch_steps import WORKLOADS
from torch import Tensor
from torch.utils.data import DataLoader

Data = list[tuple[Tensor, Tensor]]


def as_bytes(content: bytes) -> Tensor:
    return torch.frombuffer(bytearray(content), dtype=torch.uint8)


def read_mnist(folder: Path, part: str) -> Data:
    images = as_bytes(gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes()))[16:]
    labels = as_bytes(gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes()))[8:]
    return list(zip(images.view(-1, 1, 28, 28) / 255, labels.long(), strict=True))


def read_cifar(folder: Path, pattern: str) -> Data:
    records = as_bytes(b"".join(path.read_bytes() for path in sorted(folder.glob(pattern)))).view(-1, 3073)
    return list(zip(records[:, 1:].reshape(-1, 3, 32, 32) / 255, records[:, 0].long(), strict=True))


def augmented(image: Tensor) -> Tensor:
    top, left, mirrors = torch.randint(9, (3,)).tolist()
    shifted = F.pad(image, (4, 4, 4, 4))[:, top : top + 32, left : left + 32]
    return shifted.flip(2) if mirrors % 2 else shifted


def batches(data: Data, size: int, transform: Callable[[Tensor], Tensor]) -> DataLoader:
    def collate(examples: Data) -> tuple[Tensor, Tensor]:
        return torch.stack([transform(x) for x, _ in examples]), torch.stack([t for _, t in examples])

    return DataLoader(data, size, shuffle=True, collate_fn=collate)


def main() -> None:
    workload, folder, size = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    model, _, optimizer = WORKLOADS[workload]()
    assert model is not None
    is_cifar = workload == "resnet20"
    train = read_cifar(folder, "data_batch_*.bin") if is_cifar else read_mnist(folder, "train")
    test = read_cifar(folder, "test_batch.bin") if is_cifar else read_mnist(folder, "t10k")
    mean, deviation = torch.tensor([[0.49, 0.48, 0.45], [0.25, 0.24, 0.26]]).view(2, 3, 1, 1)

    def evaluate(x: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        x = (x - mean) / deviation if is_cifar else x
        y = model(x.flatten(1) if workload == "mlp" else x.contiguous(memory_format=torch.channels_last))
        return F.cross_entropy(y, t), (y.argmax(1) == t).float().mean()

    start, log = time.perf_counter(), []
    for x, t in batches(train, size, augmented if is_cifar else lambda x: x):
        loss, accuracy = evaluate(x, t)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        log.append([loss.item(), accuracy.item()])
    model.eval()
    with torch.inference_mode():
        log += [[value.item() for value in evaluate(x, t)] for x, t in batches(test, size, lambda x: x)]
    print(time.perf_counter() - start)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
