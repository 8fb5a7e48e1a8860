"""Dumps of JDK library methods, and schedules made wrong by moving a read past a kill."""

import random
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from harness.dumps.graal.bgv import DumpNode
from harness.dumps.graal.check import judgements
from harness.dumps.graal.freshness import is_fresh
from harness.dumps.judgement import Judgement
from harness.dumps.report import DumpReport
from harness.targets.graal.driver import GraalDriver
from harness.targets.graal.vm import GraalVm
from oracles.schedule_judge import ScheduleJudge

CLASSES = (
    *("java.util.HashMap", "java.lang.AbstractStringBuilder", "java.util.concurrent.ConcurrentHashMap"),
    *("java.util.ArrayDeque", "java.util.TreeMap", "java.util.ArrayList", "java.util.LinkedList"),
    *("java.util.BitSet", "java.util.Hashtable", "java.util.PriorityQueue", "java.util.Vector"),
    *("java.util.TimSort", "java.util.IdentityHashMap", "java.util.WeakHashMap", "java.util.Arrays"),
    *("java.lang.String", "java.lang.Integer", "java.lang.Long", "java.math.BigInteger"),
    *("java.math.MutableBigInteger", "java.io.BufferedReader", "java.io.DataInputStream", "java.net.URI"),
    *("java.util.regex.Matcher", "java.util.concurrent.ArrayBlockingQueue", "java.time.LocalDate"),
    "java.util.concurrent.locks.AbstractQueuedSynchronizer",
)


def dump_library(vm: GraalVm, folder: Path, classes: Sequence[str], methods_each: int) -> list[Path]:
    """One dump for each method, made with Graal's default optimizations."""
    with closing(GraalDriver(vm, 600)) as driver:
        for name in classes:
            assert driver.jvm("default").ask(f"library\t{name}\t{methods_each}".encode(), 600).startswith(b"ok")
        shutil.move(driver.work / "dumps", folder)
    return sorted(folder.glob("dumps/*.bgv"))


def check_and_move(dump: Path) -> tuple[DumpReport, Counter[str]]:
    """The report on a dump, and what each moved read was called: a kind of violation, or `missed`."""
    report, verdicts = DumpReport(str(dump), dump.stat().st_size), Counter[str]()
    with dump.open("rb") as file:
        for judgement in judgements(file, report):
            if is_fresh(judgement.graph):
                verdicts.update(_verdicts_on_moved_reads(judgement))
    return report, verdicts


def _verdicts_on_moved_reads(judgement: Judgement) -> Iterator[str]:
    view, nodes, choose = judgement.view, judgement.graph.nodes, random.Random(0).choice
    judge = ScheduleJudge(view)
    open_points = [point for point, node in enumerate(view.node_at) if node not in view.terminators]
    for read, stands_at in judge.judge(judgement.schedule).reads.items():
        if view.reads[read].last_access is None:
            continue
        kills = [
            point
            for point in open_points
            if point > stands_at and _plainly_kills(nodes[view.node_at[point]], nodes[read])
            if view.precedes(stands_at, point)
        ]
        if not kills:
            continue
        kill = choose(kills)
        below = [point for point in open_points if view.precedes(kill, point)]
        # Above all its uses the read still satisfies the chain, so only the walk along paths can catch it.
        latest = judge.bounds.latest.get(read, view.flow.entry)
        target = choose([point for point in below if view.precedes(point, view.bottom[latest])] or below)
        moved = {block: [id for id in listed if id != read] for block, listed in judgement.schedule.items()}
        listed = moved[view.block_at[target]]
        listed.insert(listed.index(view.node_at[target]) + 1, read)
        yield next((found.kind for found in judge.judge(moved).violations if found.node == read), "missed")


def _plainly_kills(node: DumpNode, read: DumpNode) -> bool:
    """Apart from the table under test."""
    if node.kind == "WriteNode":
        return node.properties["location"] == read.properties["location"]
    return node.kind in ("InvokeNode", "KillingBeginNode", "ExceptionObjectNode")
