"""How soon bugs are found: the known defects by each engine, and mutants of `reference` by the default one."""

import math
import statistics
from collections import defaultdict

from benchmarks.mutants import MUTANTS, OF_FEATURES
from benchmarks.running import fuzz
from harness.engines.table import ENGINES
from harness.subjects.defects import STORIES


def engines(seconds: int = 20, seeds: int = 5) -> None:
    """A table of each engine's median cases and seconds to each defect, in default runs on all cores."""
    defects = [defect for defect, story in STORIES.items() if story.breaks_correctness]
    columns = []
    for engine in ENGINES:
        firsts = defaultdict(list)
        # The enumeration takes no seed.
        for seed in range(1 if engine == "exhaustive" else seeds):
            summary = fuzz("--engine", engine, "--time", seconds, "--seed", seed)
            for defect in defects:
                found = [finding for finding in summary["findings"] if defect in finding["defects"]]
                case = min((finding["first_seen_case"] + 1 for finding in found), default=math.inf)
                firsts[defect].append((case, min((f["first_seen_seconds"] for f in found), default=math.inf)))
        columns.append(
            {defect: [statistics.median(v) for v in zip(*runs, strict=True)] for defect, runs in firsts.items()}
        )
    print(f"| defect | {' | '.join(ENGINES)} |\n|---|{'---|' * len(ENGINES)}")
    for defect in defects:
        cells = [
            f"{case:,.0f} / {at:.1f} s" if at < math.inf else "-" for case, at in (column[defect] for column in columns)
        ]
        print(f"| {defect} | {' | '.join(cells)} |")


def mutants(cases: int = 4000, seed: int = 1, only_features: bool = False) -> None:
    """Fuzzes each one-line mutant as an outside subject, and gives the time to its first finding.

    One that mishandles a feature is given all the features, as if nobody knew which.
    """
    of_features = {name: "all" for mutants in OF_FEATURES.values() for name in mutants}
    for name, features in (({} if only_features else dict.fromkeys(MUTANTS, "none")) | of_features).items():
        subject = "--scheduler", f"benchmarks.mutants:{name}", "--features", features
        for budget in (cases // 8, cases, cases * 5):
            findings = fuzz(*subject, "--cases", budget, "--seed", seed)["findings"]
            if findings:
                first, size = min(f["first_seen_seconds"] for f in findings), max(f["statements"] for f in findings)
                print(f"{name}: {first:.1f} s, {size} statements")
                break
        else:
            print(f"{name}: not found")
