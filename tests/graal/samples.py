"""The dumps in `dumps/`: one small method each, compiled by OpenJDK 11's Graal or, in `current/`, by 23.0 or 25."""

import gzip
from io import BufferedReader, BytesIO
from pathlib import Path

from harness.dumps.graal.bgv import DumpGraph, Reader

SAMPLES = Path(__file__).parent / "dumps"
COLLECTION = Path(__file__).parents[3] / "shared" / "graal-dumps"
# Where each sample has the graphs around FloatingReadPhase, and the schedule from which reads are pinned.
BEFORE_FLOATING, AFTER_FLOATING, PINNING = 0, 1, 3


def sample(name: str) -> Path:
    return SAMPLES / f"{name}.bgv.gz"


def sample_bytes(name: str) -> bytes:
    return gzip.decompress(sample(name).read_bytes())


def graphs_in(data: bytes) -> list[DumpGraph]:
    return list(Reader(BufferedReader(BytesIO(data))).graphs())
