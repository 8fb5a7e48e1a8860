"""Text from users, made fit to show. Escaping it for one format or another comes after this."""


def printable(text: str, keep: str = "") -> str:
    """Spells out control characters and lone surrogates, which XML cannot hold even as references."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else c.encode("unicode_escape").decode() for c in text)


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
    """Never rounds to none or to all, since those two are claims."""
    if not whole:
        return "n/a"
    share = 100 * part / whole
    return f"{min(max(share, 0.1), 99.9) if 0 < part < whole else share:.1f}%"


def quoted(text: str, limit: int) -> str:
    """The last lines of a subject's output, each marked so that no CI system takes it for a command of ours."""
    return "\n".join(f"  | {printable(line)}" for line in text.rstrip().splitlines()[-limit:])
