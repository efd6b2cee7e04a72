"""Catena's printers for LLDB. Load them with `command script import catena_lldb.py`."""

import catena_values
import lldb


def summary(value: lldb.SBValue, _: object) -> str:
    def read_memory(address: int, size: int) -> bytes:
        error = lldb.SBError()
        found = value.GetProcess().ReadMemory(address, size, error)
        if error.Fail():
            raise ValueError(error.GetCString())
        return bytes(found)

    if value.GetType().IsReferenceType():
        value = value.Dereference()
    kind = value.GetType().GetCanonicalType().GetUnqualifiedType().GetName()
    return catena_values.describe(kind, value.GetLoadAddress(), read_memory)


def __lldb_init_module(debugger: lldb.SBDebugger, _: object) -> None:
    add = "type summary add --category catena --skip-pointers"
    debugger.HandleCommand(f"{add} --python-function {__name__}.summary {' '.join(catena_values.KINDS)}")
    debugger.HandleCommand(f"{add} --summary-string link {' '.join(catena_values.LINK_BASES)}")
    debugger.HandleCommand("type category enable catena")
