"""What identifies a bug, on any target."""

from msgspec import Struct


class Signature(Struct, frozen=True):
    """A target states the `error` and the `frame` of a failure. Experiments find the rest."""

    #: The exception's type or the signal, and the assertion's text. Never a line number, an offset or an address.
    error: str = ""
    #: The innermost function of the subject's own.
    frame: str = ""
    #: The optimizations that each hide the failure when they are switched off.
    hidden_by: frozenset[str] = frozenset()
    #: The features that the failure needs: of the overlooked kill for a stale read, and otherwise of the program.
    needs: frozenset[str] = frozenset()
