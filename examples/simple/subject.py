"""SeaOfNodes/Simple under test: `--target run:examples.simple.subject:digests`.

It needs `java` 21 on PATH, the folder of chapter 24 in SIMPLE_HOME, and its classes, with the tests', in CLASSPATH.
"""

import os
import subprocess
from functools import cache
from pathlib import Path

import schedfuzz

from . import printer


@cache
def evaluator():
    command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        Path(__file__).resolve().with_name("Evaluate.java"),
    ]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=os.environ["SIMPLE_HOME"], stdin=pipe, stdout=pipe, text=True)


def digests(program, inputs):
    source = printer.source(schedfuzz.spelt_out(program))
    print(source)  # What is printed becomes a finding's log.
    arguments = " ".join(str(printer.packed(row)) for row in inputs)
    print(arguments, source.replace("\n", " "), sep="\t", file=evaluator().stdin, flush=True)
    kind, _, answer = evaluator().stdout.readline().strip().partition(" ")
    if not kind:
        raise SystemExit("Simple's JVM has ended")
    if kind != "results":
        raise RuntimeError(answer)
    return [int(result) for result in answer.split()]
