"""Which fields are surely not final, in a dump that does not say.

C2 lets a load of a final or `@Stable` field pass any kill, and may. Before `alias_is_rewritable`, a dump tells such a
field from others only by signs. A load that passes a kill of a field without one is unknown, and not wrong.
"""

import re
from collections.abc import Callable
from typing import Final

from harness.dumps.c2.slices import Slice
from harness.dumps.c2.view import Scheduled

#: Whether a field, given by its class and its name, is known from elsewhere not to be final.
IsMutable = Callable[[str, str], bool]

_ACCESS: Final = re.compile(r"(putfield|putstatic|getstatic) +\d+ (?:<|&lt;)([\w/$]+)\.([\w$]+)/")
# The JVM honours `@Stable` only in its own classes.
_JDK: Final = ("java/", "jdk/", "sun/")
# No dump says whether the bytes that these read are a string's, which never change, or a builder's.
_STRING_READERS: Final = ("StrComp", "StrEquals", "StrIndexOf")


def may_be_final(scheduled: Scheduled, load: int, slice: Slice, is_mutable: IsMutable) -> bool:
    code, loads = scheduled.code, scheduled.memory.loads
    node = code.nodes[load]
    if node.opcode.startswith(_STRING_READERS):
        return True
    if not slice.field or "alias_index" in node.properties or "Volatile!" in node.spec:
        return False
    if any((place := loads[other]) and place.slice.index == slice.index for other in scheduled.held_back):
        return False
    accesses = [
        (method, bytecode, holder)
        for method, listing in code.group.bytecodes
        for bytecode, holder, name in _ACCESS.findall(listing)
        if name == slice.field
    ]
    if slice.holder == "java/lang/Class" and (statics := [each for each in accesses if each[1] != "putfield"]):
        # Once its class is initialized, a final static is a constant and has no load.
        return "<clinit>" in code.method or any(holder.startswith(_JDK) for _, _, holder in statics)
    is_written = any(
        (bytecode, holder) == ("putfield", slice.holder) and "<init>" not in method
        for method, bytecode, holder in accesses
    )
    return not (is_written and not slice.holder.startswith(_JDK)) and not is_mutable(slice.holder, slice.field)
