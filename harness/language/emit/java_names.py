"""What things may not be called in Java, and what its types are called."""

from typing import Final

from harness.language.tree import Type

_KEYWORDS: Final = """
    _ abstract assert boolean break byte case catch char class const continue default do double else enum extends
    false final finally float for goto if implements import instanceof int interface long native new null package
    private protected public return short static strictfp super switch synchronized this throw throws transient true
    try void volatile while yield
"""
# What the class around the program uses.
_OURS: Final = "Math System java calls trace outcome thrown limit cell LOADED"
RESERVED: Final = frozenset([*_KEYWORDS.split(), *_OURS.split()])


def java_type(type: Type) -> str:
    return "Obj" if type == "object" else type
