"""Describes Catena's arrays and variables from their bytes, for the printers of GDB and LLDB.

It runs no code of the program, so it works on core files too. It uses no types either, since an optimized Catena has no
debug information. The offsets are those of GCC and Clang on 64-bit systems, and a test checks them.
"""

import math
import struct
from collections.abc import Callable

MOST_VALUES = 100  # a larger array shows only the ends of each axis
EDGE = 3
MOST_AXES = 32

# The name of each dtype, in the order of `Dtype`, and its code for `struct`.
DTYPES = [
    ("bool", "?"), ("int8", "b"), ("int16", "h"), ("int32", "i"), ("int64", "q"),
    ("uint8", "B"), ("float16", "e"), ("bfloat16", "H"), ("float32", "f"), ("float64", "d"),
]  # fmt: skip

ARRAY_DTYPE, ARRAY_DEVICE, ARRAY_OFFSET, ARRAY_STORAGE, ARRAY_SHAPE, ARRAY_STRIDES = 12, 16, 32, 40, 48, 112
STORAGE_DATA = 56
BACKEND_NAME, BACKEND_IS_HOST = 8, 16
VARIABLE_DATA, VARIABLE_GRAD = 24, 32
INTS_SIZE = 8


class Memory:
    """Each public method takes the address of an object of its name, and returns a description."""

    def __init__(self, read: Callable[[int, int], bytes]) -> None:
        self._read = read

    def shape(self, address: int) -> str:
        return str(tuple(self._ints(address)))

    def device(self, address: int) -> str:
        text = self._integer(self._integer(address) + BACKEND_NAME)
        name = b""
        while len(name) < 64 and (letter := self._read(text + len(name), 1)) != b"\0":
            name += letter
        return name.decode()

    def array(self, address: int) -> str:
        body = self._integer(address)
        if body == 0:
            return "undefined"
        name, code = DTYPES[self._integer(body + ARRAY_DTYPE, "B")]
        title = f"{name} {self.shape(body + ARRAY_SHAPE)} on {self.device(body + ARRAY_DEVICE)}"
        if not self._integer(self._integer(body + ARRAY_DEVICE) + BACKEND_IS_HOST, "B"):
            return title
        sizes, strides = self._ints(body + ARRAY_SHAPE), self._ints(body + ARRAY_STRIDES)
        data = self._integer(self._integer(body + ARRAY_STORAGE) + STORAGE_DATA)
        is_long = math.prod(size or 1 for size in sizes) > MOST_VALUES
        shown = 0

        def part(axis: int, offset: int) -> str:
            nonlocal shown
            shown += axis == len(sizes) or sizes[axis] == 0
            if axis == len(sizes):
                return self._element(data + offset * struct.calcsize(code), name, code)
            size = sizes[axis]
            items: list[str] = []
            for i in [*range(EDGE), -1, *range(size - EDGE, size)] if is_long and size > 2 * EDGE else range(size):
                if i >= 0 and shown < MOST_VALUES:
                    items.append(part(axis + 1, offset + i * strides[axis]))
                elif items[-1:] != ["..."]:
                    items.append("...")
            return f"[{', '.join(items)}]"

        return f"{title} {part(0, self._integer(body + ARRAY_OFFSET))}"

    def variable(self, address: int) -> str:
        body = self._integer(address)
        if body == 0:
            return "undefined"
        if self._integer(body + VARIABLE_DATA) == 0:
            return "not initialized"
        has_grad = self._integer(body + VARIABLE_GRAD) != 0
        return self.array(body + VARIABLE_DATA) + (f", grad {self.array(body + VARIABLE_GRAD)}" if has_grad else "")

    def _integer(self, address: int, code: str = "q") -> int:
        return int(struct.unpack(code, self._read(address, struct.calcsize(code)))[0])

    def _ints(self, address: int) -> list[int]:
        count = self._integer(address + INTS_SIZE, "i")
        if not 0 <= count <= MOST_AXES:
            raise ValueError("too many axes")
        return [self._integer(self._integer(address) + 8 * i) for i in range(count)]

    def _element(self, address: int, name: str, code: str) -> str:
        raw = self._read(address, struct.calcsize(code))
        (value,) = struct.unpack("f", b"\0\0" + raw) if name == "bfloat16" else struct.unpack(code, raw)
        return f"{value:.6g}" if isinstance(value, float) else str(value).lower()


# The method for each class.
KINDS: dict[str, Callable[[Memory, int], str]] = {
    "catena::Array": Memory.array,
    "catena::Variable": Memory.variable,
    "catena::Parameter": Memory.variable,
    "catena::Shape": Memory.shape,
    "catena::Ints": Memory.shape,
    "catena::Device": Memory.device,
}
# The bases of links, whose bookkeeping would bury the members.
LINK_BASES = ["catena::Link", "catena::Chain"]


def describe(kind: str, address: int, read: Callable[[int, int], bytes]) -> str:
    """`read` returns the bytes at an address. An object that is not yet constructed may hold anything."""
    try:
        return KINDS[kind](Memory(read), address)
    except (ValueError, IndexError, OverflowError, RuntimeError, struct.error):
        return "<unreadable>"
