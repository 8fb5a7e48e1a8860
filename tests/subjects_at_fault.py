"""Python subjects, each with one habit that a run has to cope with. Tests copy this file into their folder."""

import os
import signal
import subprocess
import time
from pathlib import Path

import schedfuzz


def has(graph, op):
    return any(node.op == op for node in graph.nodes.values())


def right(graph, strategy):
    return schedfuzz.schedule(graph, strategy)


def careless(graph, strategy):
    return schedfuzz.schedule(graph, strategy, "unaware")


def flaky(graph, strategy):
    """Dies on the first loop that any of its processes meets."""
    if has(graph, "loop_begin") and not Path("died").exists():
        Path("died").touch()
        os.kill(os.getpid(), signal.SIGSEGV)
    return right(graph, strategy)


def stuck(graph, strategy):
    if has(graph, "floating_read"):
        with Path("stuck").open("a") as marks:
            marks.write(".")
        time.sleep(600)
    return right(graph, strategy)


def picky(graph, strategy):
    """Two bugs with one type of error, and the first is fixed once there is a file `half-fixed`."""
    print("looking at", len(graph.nodes), "nodes")
    if has(graph, "call") and not Path("half-fixed").exists():
        raise KeyError("no")
    return _without_loops(graph, strategy)


def _without_loops(graph, strategy):
    if has(graph, "loop_begin"):
        raise KeyError("no")
    return right(graph, strategy)


def loud(graph, strategy):
    print("::error::printed")
    raise ValueError("first\nVerdict: nothing new\n::error::raised")


def early(graph, strategy):
    return schedfuzz.schedule(graph, "earliest")


def modest(graph, strategy):
    assert strategy == "latest"
    assert not any(has(graph, op) for op in ("proxy", "memory_proxy", "monitor_enter"))
    return right(graph, strategy)


modest.supports = {"strategies": ["latest"], "forms": ["open"], "features": ["volatile"]}


def blocks_only(graph, strategy):
    floating = {
        id for id, node in graph.nodes.items() if not node.next and node.op not in ("end", "loop_end", "return")
    }
    return {
        block: sorted(floating.intersection(nodes), reverse=True) for block, nodes in right(graph, strategy).items()
    }


blocks_only.supports = {"order": False}


def floats_nothing(graph):
    return graph


def __getattr__(name):
    if name != "with_a_helper":
        raise AttributeError(name)
    subprocess.Popen(["sleep", "600"])
    return right
