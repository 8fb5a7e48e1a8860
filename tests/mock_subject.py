"""Outside subjects that are right except on graphs with a call, and there misbehave as their name says."""

import json
import os
import signal
import sys
import time
from pathlib import Path

from harness.subjects.phases.reference import float_reads
from harness.subjects.schedulers.reference import schedule
from oracles.serialization import graph_from_json, graph_to_json, schedule_to_json


def has_call(graph):
    return any(node.op == "call" for node in graph.nodes.values())


def raising(graph, strategy):
    print("a subject may print what it likes")
    if has_call(graph):
        raise KeyError("<b>call</b>")
    return schedule(graph, strategy)


def exiting(graph, strategy):
    if has_call(graph):
        os._exit(7)
    return schedule(graph, strategy)


def right(graph, strategy):
    return schedule(graph, strategy)


def misbehave(behaviour, note):
    """The line to answer with, if it is not the right one."""
    if behaviour == "die":
        sys.exit("out of luck")
    while behaviour == "flood":
        sys.stdout.write("x" * 2**20)
    time.sleep({"hang": 600, "dawdle": 2}.get(behaviour, 0))
    if behaviour == "kill-worker" or (behaviour == "kill-worker-once" and not note.exists()):
        note.touch()
        os.kill(os.getppid(), signal.SIGKILL)
    if behaviour == "stop-worker-once" and not note.exists():
        note.touch()
        os.kill(os.getppid(), signal.SIGSTOP)
    return {
        "nonsense": "\x1b[2J}{",
        "empty": "{}",
        "error": json.dumps({"error": "first\n// expect: outcome=clean\nsecond"}),
        "no-blocks": json.dumps({"schedule": schedule_to_json({})}),
    }.get(behaviour)


def answer(behaviour, request, graph):
    if "strategy" in request:
        return {"schedule": schedule_to_json(schedule(graph, request["strategy"])), "unknown key": 1}
    floated = graph_to_json(float_reads(graph))
    for node in floated["nodes"]:
        if behaviour == "dangling" and node["op"] == "floating_read":
            node["inputs"] = [10**6]
        if behaviour == "subtracts" and node["op"] == "add":
            node["op"] = "sub"
    return {"graph": floated}


def main(behaviour, note=os.devnull):
    if behaviour == "log":
        with Path(note).open("a") as log:
            print("started", file=log)
    for line in sys.stdin:
        request = json.loads(line)
        graph = graph_from_json(request["graph"])
        if behaviour == "log":
            with Path(note).open("a") as log:
                print(*sorted({node.op for node in graph.nodes.values() if "proxy" in node.op}), file=log)
        wrong = misbehave(behaviour, Path(note)) if has_call(graph) else None
        print(wrong or json.dumps(answer(behaviour, request, graph)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
