"""Catena's printers for GDB. Load them with `source catena_gdb.py`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import gdb

sys.path.insert(0, str(Path(__file__).parent))
import catena_values


def read_memory(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def type_name(value: gdb.Value) -> str:
    return str(value.type.strip_typedefs().unqualified().tag)


class ValuePrinter:
    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def to_string(self) -> str:
        return catena_values.describe(type_name(self.value), int(self.value.address), read_memory)


def bases(kind: gdb.Type) -> Iterator[gdb.Type]:
    for field in kind.strip_typedefs().fields():
        if field.is_base_class:
            yield field.type
            yield from bases(field.type)


def members(value: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    for field in value.type.strip_typedefs().fields():
        if field.is_base_class and field.type.tag not in catena_values.LINK_BASES:
            yield from members(value[field])
        elif not field.is_base_class and not field.artificial and hasattr(field, "bitpos"):
            yield field.name, value[field]


class LinkPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def to_string(self) -> str:
        return type_name(self.value).replace("catena::links::", "L::")

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        return members(self.value)


def find_printer(value: gdb.Value) -> ValuePrinter | LinkPrinter | None:
    if value.type.strip_typedefs().code != gdb.TYPE_CODE_STRUCT:
        return None
    if type_name(value) in catena_values.KINDS:
        return ValuePrinter(value) if value.address is not None else None
    return LinkPrinter(value) if any(base.tag in catena_values.LINK_BASES for base in bases(value.type)) else None


gdb.pretty_printers.append(find_printer)
