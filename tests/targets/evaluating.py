"""A `run:` subject that is always right, since it is the evaluator."""

import json
import sys

import schedfuzz

for line in sys.stdin:
    request = json.loads(line)
    program = schedfuzz.program_from_json(request["program"])
    print(json.dumps({"results": [schedfuzz.digest(program, inputs) for inputs in request["inputs"]]}), flush=True)
