"""Stands between schedfuzz and any program that answers in lines, and gives it one fault.

    shim.py FAULT FOLDER COMMAND...

A start that gets no request, such as one that asks for a version, is left alone. Each request leaves a mark in FOLDER.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from threading import Thread

# By then the greetings are over, and a generated case is being tried.
FIRST_AFFECTED = 3


def main(fault, folder, *command):
    child = subprocess.Popen(command, stdin=subprocess.PIPE, close_fds=False)
    # It ends with the program, even if its own input is still open.
    Thread(target=lambda: os._exit(child.wait() % 256), daemon=True).start()
    marks = Path(folder, "requests")
    for number, line in enumerate(sys.stdin.buffer):
        with marks.open("ab") as file:
            file.write(b".")
        requests = marks.stat().st_size
        affected = requests > FIRST_AFFECTED
        if (
            fault == "dead"
            or (fault == "broken" and affected)
            or (fault == "crashes-once" and requests == FIRST_AFFECTED + 1)
        ):
            time.sleep(0.3 if fault == "broken" else 0)
            child.kill()
            os._exit(9)
        time.sleep(2 if fault == "starts-slowly" and number == 0 else 600 if fault == "hangs" and affected else 0)
        if fault == "prints-rubbish" and affected:
            print("}{ rubbish", flush=True)
        child.stdin.write(line)
        child.stdin.flush()
    child.stdin.close()
    sys.exit(child.wait())


if __name__ == "__main__":
    main(*sys.argv[1:])
