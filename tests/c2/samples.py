"""The dumps in `dumps/`: our programs, compiled by a fastdebug build of 17, of which `faulty/` shows faults."""

import gzip
from io import BufferedReader, BytesIO
from pathlib import Path

from harness.dumps.c2.check import judgements
from harness.dumps.report import DumpReport

SAMPLES = Path(__file__).parent / "dumps"
RIGHT = sorted(path.name.removesuffix(".xml.gz") for path in SAMPLES.glob("right/*"))


def sample(name):
    return next(SAMPLES.glob(f"*/{name}.xml.gz"))


def sample_bytes(name):
    return gzip.decompress(sample(name).read_bytes())


def checked(data, **options):
    """The report, and the judgement of each compilation."""
    report = DumpReport("dump", len(data))
    return report, list(judgements(BufferedReader(BytesIO(data)), report, **options))
