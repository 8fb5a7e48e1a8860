"""A command for `--target run:`. It knows only programs that return a constant, and misbehaves on `return 7;`."""

import json
import os
import sys
import time

behaviour = sys.argv[1]
if behaviour == "dead":
    sys.exit("no licence")
if behaviour == "slow-start":
    time.sleep(1.5)
if behaviour == "banner":
    print("Welcome!", flush=True)
ANSWERS = {
    "wrong": '{"results": [1]}',
    "error": '{"error": "no register for v12"}',
    "unsupported": '{"unsupported": "sevens"}',
    "rubbish": "\x00 oops",
    "empty": "{}",
    "list": "[6727]",
    "short": '{"results": []}',
    "null": '{"results": [null]}',
    "twice": '{"results": [6727]}\n{"results": [6727]}',
}

for line in sys.stdin:
    request = json.loads(line)
    value = request["program"]["body"][0]["value"]["value"]
    answer = json.dumps({"results": [value * 31 * 31 % 2**32]})
    if value == 7:
        print("compiling a seven", file=sys.stderr, flush=True)
        if behaviour == "exit":
            sys.exit(9)
        time.sleep(600 if behaviour == "hang" else 0)
        answer = ANSWERS.get(behaviour, answer)
    os.write(1, f"{answer}\n".encode())
