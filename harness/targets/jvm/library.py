"""The methods of Java's library that lie between an operation and its intrinsic.

C2 inlines a method by how often it has been called, which in a driver depends on earlier programs. A call that stays
hides the intrinsic behind it, and kills all memory. So these are always inlined.
"""

from typing import Final

_STRINGS: Final = r'String|"'
#: Each pattern for `CompileCommand`, with one for the Java that can lead there.
LIBRARY: Final = {
    "java.util.Arrays::*": rf"java\.util\.Arrays|{_STRINGS}",
    "jdk.internal.util.ArraysSupport::*": rf"Arrays\.(hashCode|equals)|{_STRINGS}",
    "jdk.internal.util.Preconditions::check*": rf"checkIndex|VIEW_|{_STRINGS}",
    # Both classes of that name. From JDK 23 on, each access through the public one first asks whether it has warned.
    "*misc.Unsafe::*": r"UNSAFE|VIEW_",
    "java.lang.String::*": _STRINGS,
    "java.lang.StringLatin1::*": _STRINGS,
    "java.lang.StringUTF16::*": _STRINGS,
}
