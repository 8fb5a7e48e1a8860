"""The case language: tree, parser, printer, evaluator and lowering."""

import sys

from oracles.errors import MAX_NESTING

# Trees are walked recursively, at several frames a level. The deepest that is allowed needs more than Python's 1,000.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + 10 * MAX_NESTING))
