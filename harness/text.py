"""Text from users, made fit to show. Escaping it for one format or another comes after this."""

import re
from typing import Final

# Control characters, line separators, the bidirectional overrides and isolates, and what XML cannot hold. Joiners and
# no-break spaces are ordinary spelling in many languages, although `str.isprintable` refuses them.
_UNSAFE: Final = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """Writes as escapes the characters that a terminal would obey or a report cannot hold, except those in `keep`."""
    return _UNSAFE.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """Like `printable`, but line ends become spaces and tabs stay."""
    return printable(" ".join(text.splitlines()), keep="\t")


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def first_lines(text: str, limit: int) -> str:
    lines = text.rstrip("\n").split("\n")
    rest = [f"// and {counted(len(lines) - limit, 'more line')}"] if len(lines) > limit else []
    return "\n".join(lines[:limit] + rest)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def percent(part: int, whole: int) -> str:
    """Gives 0.0% and 100.0% only where they are exact."""
    if not whole:
        return "n/a"
    share = 100 * part / whole
    return f"{min(max(share, 0.1), 99.9) if 0 < part < whole else share:.1f}%"


def quoted(text: str, limit: int) -> str:
    """The last lines of a subject's output, each marked so that no CI system takes it for a command of ours."""
    return "\n".join(f"  | {printable(line)}" for line in text.rstrip().splitlines()[-limit:])
