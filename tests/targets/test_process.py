"""Faults of the machine: pauses, kills and what they leave behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.targets.errors import crash_signature
from harness.targets.process import Child, Died, Hung, Killed, describe
from tests.support import ROOT

# It answers once the file that its request names is there.
WAITS = "read file; echo $$; until [ -e $file ]; do sleep 0.05; done; echo done; read line"


def python(code, **options):
    return subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize("paused", ["both", "the child", "the parent"])
def test_a_pause_is_no_timeout(tmp_path, paused):
    code = f"""if True:
        from harness.targets.process import Child
        child = Child(["sh", "-c", {WAITS!r}])
        print(child.ask(b"{tmp_path}/go", 60).decode(), flush=True)
        print(child.receive(1.5).decode())"""
    with python(code) as parent:
        child = int(parent.stdout.readline())
        pids = {"both": [parent.pid, child], "the child": [child], "the parent": [parent.pid]}[paused]
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(1.7)
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
        time.sleep(0.3)
        (tmp_path / "go").touch()
        assert parent.communicate()[0] == "done\n"


def test_a_child_that_keeps_stopping_itself_still_times_out():
    with pytest.raises(Hung):
        Child(["sh", "-c", "while :; do kill -s STOP $$; done"]).ask(b"", 0.1)


def test_a_work_folder_goes_when_its_owner_is_killed(tmp_path):
    code = (
        "from harness.targets.process import *; f = WorkFolder('x'); (f.path / 'a').touch(); print(f.path, flush=True)"
    )
    with python(f"{code}; time.sleep(600)", env=os.environ | {"TMPDIR": str(tmp_path)}, process_group=0) as owner:
        folder = Path(owner.stdout.readline().strip())
        assert (folder.parent, folder.exists()) == (tmp_path, True)
        os.killpg(owner.pid, signal.SIGKILL)
    deadline = time.monotonic() + 30
    while folder.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not folder.exists()


def death(script):
    with pytest.raises(Died) as raised:
        Child(["sh", "-c", f"ulimit -c 0; {script}"]).ask(b"", 60)
    return raised.value


def test_only_a_signal_from_outside_is_a_fault_of_the_machine():
    scripts = {"kill -s KILL $$": Killed, "exit 143": Killed, "kill -s SEGV $$": Died, "exit 9": Died}
    assert {script: type(death(script)) for script in scripts} == scripts


def test_signals_and_exit_codes_tell_crashes_apart_and_numbers_in_messages_do_not():
    scripts = (
        "kill -s SEGV $$",
        "kill -s ABRT $$",
        "exit 3",
        "exit 4",
        "echo no v1 >&2; exit 3",
        "echo no v2 >&2; exit 3",
    )
    errors = [crash_signature(describe(died), died.output).error for died in map(death, scripts)]
    assert errors == [
        "SIGSEGV",
        "SIGABRT",
        "exited with code 3",
        "exited with code 4",
        *2 * ["exited with code 3: no _"],
    ]
