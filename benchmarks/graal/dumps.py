"""Checks a dump that is held in memory."""

from io import BufferedReader, BytesIO

from harness.targets.graal.dumps.check import DumpReport, judgements


def check_bytes(data: bytes) -> DumpReport:
    report = DumpReport("bytes", len(data))
    for _ in judgements(BufferedReader(BytesIO(data)), report):
        pass
    return report
