"""Checks a dump that is held in memory."""

from io import BufferedReader, BytesIO

from harness.dumps.graal.check import judgements
from harness.dumps.report import DumpReport


def check_bytes(data: bytes) -> DumpReport:
    report = DumpReport("bytes", len(data))
    for _ in judgements(BufferedReader(BytesIO(data)), report):
        pass
    return report
