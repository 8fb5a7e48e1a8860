"""What a search around a case has shown, in words and rows for every report, and as the terminal has it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Final

from harness.campaign.neighbourhood import Neighbourhood, Outcomes, Unfixed
from harness.terminal import say
from harness.text import counted, printable

_UNFIXED_IN_THE_TERMINAL: Final = 5


def facts(around: Neighbourhood) -> dict[str, str]:
    """Each under its label."""
    total = around.total
    failing = f"{total.failed:,} fail" + (f" with {around.bug}" if around.bug else "")
    rest = {
        "pass": total.passed,
        "fail for another reason": total.failed_otherwise,
        "prove nothing": total.inconclusive,
    }
    found = {} if around.bug else {"The case itself": f"does not fail on {around.target}"}
    found["Neighbours"] = ", ".join([failing, *(f"{count:,} {what}" for what, count in rest.items() if count)])
    if needs := around.needs():
        found["Needs"] = "; ".join(f"{name}: {own}" for name, own in needs.items())
    if any_value := around.indifferent():
        found["Any value will do for"] = "; ".join(any_value)
    if around.fixed_by:
        newly = f", and {total.newly_failing:,} that passed now fail" if total.newly_failing else ""
        found[f"With the fix {around.fixed_by}"] = f"{total.still_failing:,} of {total.failed:,} still fail{newly}"
        for name, (left, mended) in around.left_by_fix().items():
            found[f"What is left, by {name}"] = f"{', '.join(left)}. Mended: {', '.join(mended)}"
    return found


def tried(around: Neighbourhood) -> dict[str, dict[str, Outcomes]]:
    """The aspects of which some other value than the case's own was judged, with their judged values."""
    judged = {name: {v: each for v, each in values.items() if each.judged} for name, values in around.aspects.items()}
    return {name: values for name, values in judged.items() if values.keys() - {next(iter(around.aspects[name]))}}


def table(around: Neighbourhood) -> tuple[list[str], list[list[str]]]:
    """Its headings, and a row for each aspect. A count is of the neighbours that failed or passed."""
    rows = []
    for name, values in tried(around).items():
        failing = [f"{value} {each.failed}/{each.judged}" for value, each in values.items() if each.failed]
        passing = [f"{value} 0/{each.judged}" for value, each in values.items() if not each.failed]
        left = [f"{value} {each.still_failing}/{each.failed}" for value, each in values.items() if each.still_failing]
        rows.append([name, *map(", ".join, [failing, passing, left] if around.fixed_by else [failing, passing])])
    return ["Aspect", "Fails with", "Never with", *(["Still fails with"] if around.fixed_by else [])], rows


def changes(neighbour: Unfixed) -> str:
    words = "; ".join(f"{name}: {value}" for name, value in neighbour.changes.items()) or "the case itself"
    return f"{words} (passes without the fix)" if neighbour.newly_failing else words


def show(around: Neighbourhood, folder: Path) -> None:
    say(printable(f"Around {around.case}, on {around.target}"), "bold")
    for line in _lines(around, folder):
        say(printable(line))
    say("")


def _lines(around: Neighbourhood, folder: Path) -> Iterator[str]:
    (_, *headings), rows = table(around)
    for name, *cells in rows if around.total.failed else ():
        yield f"  {name}"
        yield from (f"    {heading.lower()}: {cell}" for heading, cell in zip(headings, cells, strict=True) if cell)
    yield from (f"{label}: {text}" for label, text in facts(around).items())
    listed = around.unfixed[:_UNFIXED_IN_THE_TERMINAL]
    yield from (f"  {folder / each.case}: {changes(each)}" for each in listed)
    if around.left > len(listed):
        yield f"  And {counted(around.left - len(listed), 'more neighbour')}. The report lists {len(around.unfixed)}."
