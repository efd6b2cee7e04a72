"""Opens what ForImageTools.* and ForPictureTools.* wrote in Pillow, an XML parser, Graphviz and TensorBoard."""

import base64
import io
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import PIL
import tensorboard
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

AWKWARD = "<b>&amp;\"\\N' é"
folder = Path(sys.argv[1])


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


for channels in (1, 3, 4):
    pixels = np.atleast_3d(Image.open(folder / f"written_{channels}.png")).transpose(2, 0, 1)
    assert np.array_equal(pixels, np.arange(channels * 6).reshape(channels, 2, 3) * 10)

sheet = (folder / "sheet.svg").read_bytes()
assert texts(sheet) == ["<b>&'\"", "two", "lines", "\\xff"]
links = [node.get("href") for node in ElementTree.fromstring(sheet).findall(".//{*}image")]
assert [Image.open(io.BytesIO(base64.b64decode(link.split(",")[1]))).getpixel((0, 0)) for link in links] == [0, 51, 255]

assert {AWKWARD, f"{AWKWARD} (55)"} <= set(texts((folder / "seen/plot.svg").read_bytes()))

drawn = subprocess.run(["dot", "-Tsvg", folder / "seen/cg.dot"], capture_output=True, check=True)
assert not drawn.stderr, drawn.stderr
assert {f"main/layers/{AWKWARD}/W", "linear", "tanh"} <= set(texts(drawn.stdout))

events = EventAccumulator(str(folder / "seen/tensorboard")).Reload()
assert [(point.step, point.value) for point in events.Scalars(AWKWARD)] == [(2, 1.5), (4, 3.5), (6, 55)]
board = EventAccumulator(str(folder / "board/tensorboard")).Reload()
(numbers,) = board.Histograms("numbers")
histogram = numbers.histogram_value
assert (numbers.step, histogram.min, histogram.max, histogram.num, histogram.sum) == (4, 0, 3, 4, 4.5)
assert [histogram.bucket[i] for i in (0, 14, 29)] == [2, 1, 1]
assert board.Histograms("main/predictor/0/W/grad")[0].histogram_value.num == 20
(ramp,) = board.Images("ramp")
assert (ramp.step, ramp.height, ramp.width) == (4, 2, 3)
assert Image.open(io.BytesIO(ramp.encoded_image_string)).tobytes() == bytes(range(0, 256, 51))
print(f"Pillow {PIL.__version__}, Graphviz and TensorBoard {tensorboard.__version__} agree")
