"""Loads the file of the test ForOtherTools.PyTorch into PyTorch."""

import sys
from pathlib import Path

import torch
from from_pytorch import Vision
from safetensors.torch import load_file

folder = Path(sys.argv[1])
expected = load_file(folder / "for_pytorch.safetensors")
model = Vision().eval()
model.load_state_dict(load_file(folder / "vision.safetensors"))
torch.testing.assert_close(model(expected["images"]), expected["vision"])
print(f"PyTorch {torch.__version__} agrees")
