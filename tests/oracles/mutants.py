"""mutmut's mutants, and a pytest plugin that tries them.

`mutmut run` starts pytest anew for each mutant, which takes hours for all of ours. Here the tests are collected and
run once, under coverage. Each mutant then gets a fork, with only the tests that reach its statement.
"""

import ast
import gc
import importlib
import inspect
import os
import resource
import signal
import sys
import time
from collections import Counter, defaultdict
from difflib import unified_diff
from functools import cached_property
from pathlib import Path

import coverage
import libcst
import pytest
from _pytest.runner import runtestprotocol
from mutmut.mutation.file_mutation import create_mutations

from oracles.graph import Graph

# A mutant that loops often grows a list as it goes, and would take all memory before it timed out.
MAX_MEMORY = 2**30


class Mutant:
    def __init__(self, path, module, mutation, owner, lines):
        self.path, self._module, self._mutation, self._owner, self.lines = path, module, mutation, owner, lines
        self._original = mutation.contained_by_top_level_function
        self._names = [*filter(None, [owner]), self._original.name.value]
        #: As in `paths.Paths.route`.
        self.function = ".".join([path.stem, *self._names])

    @cached_property
    def code(self):
        return self._module.code_for_node(
            self._original.deep_replace(self._mutation.original_node, self._mutation.mutated_node)
        )

    @cached_property
    def lines_changed(self):
        """As they were, and as they are."""
        before = self._module.code_for_node(self._original)
        diff = list(unified_diff(before.splitlines(), self.code.splitlines()))[2:]
        return [" ".join(line[1:].strip() for line in diff if line[0] == sign) for sign in "-+"]

    @property
    def change(self):
        return " => ".join(self.lines_changed)

    def apply(self):
        """The function object stays, so the change reaches whoever has imported it."""
        found = module = importlib.import_module(".".join(self.path.with_suffix("").parts))
        for name in self._names:
            found = inspect.getattr_static(found, name)
        defined = {}
        # Within a class of the same name, `super()` compiles as it did.
        exec(
            f"class {self._owner or 'Owner'}:\n if True:\n"
            + "".join(f"  {line}" for line in self.code.splitlines(True)),
            vars(module),
            defined,
        )
        (owner,) = defined.values()
        old, new = inspect.unwrap(found), inspect.unwrap(vars(owner)[self._names[-1]])
        old.__code__, old.__defaults__, old.__kwdefaults__ = new.__code__, new.__defaults__, new.__kwdefaults__


def mutants_of(path: Path):
    source = path.read_text()
    module, mutations, _, _ = create_mutations(str(path), source)
    statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    for mutation in mutations:
        if isinstance(mutation.contained_by_top_level_function, libcst.FunctionDef):
            span = mutation.source_span
            around = [each for each in statements if each.lineno <= span.start_line <= span.end_line <= each.end_lineno]
            owner = around[0].name if isinstance(around[0], ast.ClassDef) else None
            yield Mutant(path, module, mutation, owner, range(around[-1].lineno, around[-1].end_lineno + 1))


class Trial:
    """The plugin. It calls `work` with itself once the tests have passed as they are."""

    def __init__(self, folders, work):
        self._folders, self._work = folders, work
        self._seconds, self._kills, self._is_fork = {}, defaultdict(Counter), False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        assert not session.testsfailed, "the tests cannot be collected"
        self._tests = session.items
        self._forget = _caches(self._folders)
        traced = coverage.Coverage(data_file=None, config_file=False, include=[f"{each}/*" for each in self._folders])
        with traced.collect():
            for number, test in enumerate(self._tests):
                traced.switch_context(str(number))
                start = time.process_time()
                assert not any(report.failed for report in self._run(test)), f"{test.nodeid} fails with no mutant"
                self._seconds[number] = time.process_time() - start
        data = traced.get_data()
        self._reaching = {Path(file): data.contexts_by_lineno(file) for file in data.measured_files()}
        for graph in [each for each in gc.get_objects() if type(each) is Graph]:
            graph._derived.clear()
        gc.freeze()
        with session.config.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
            self._work(self)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call):
        if self._is_fork and call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            os._exit(1)

    def _run(self, test):
        for forget in self._forget:
            forget()
        return runtestprotocol(test, log=False)

    def status(self, mutant, patience):
        """It is `undecided` if the tests that reach it have not ended after `patience` CPU seconds."""
        reaching = self._reaching.get(mutant.path.resolve(), {})
        tests = {int(number) for line in mutant.lines for number in reaching.get(line, ())}
        if not tests:
            return "no tests"
        # What has killed a neighbour is likely to kill this one.
        near, around = self._kills[mutant.path, mutant.lines], self._kills[mutant.function]
        tests = sorted(tests, key=lambda n: self._seconds[n] / (1 + 100 * near[n] + 20 * around[n]))
        assert mutant.code
        reading, writing = os.pipe()
        if not (child := os.fork()):
            self._try(mutant, tests, patience, writing)
        os.close(writing)
        with os.fdopen(reading, "rb") as progress:
            begun = len(progress.read())
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code in (1, -signal.SIGPROF):
            near[tests[begun - 1]] += 1
            around[tests[begun - 1]] += 1
        return {0: "survived", 1: "killed", 2: "undecided", -signal.SIGPROF: "timeout"}.get(code, f"ended with {code}")

    def _try(self, mutant, tests, patience, progress):
        code = 3
        try:
            self._is_fork = True
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
            mutant.apply()
            for number in tests:
                if time.process_time() > patience:
                    os._exit(2)
                os.write(progress, b".")
                signal.setitimer(signal.ITIMER_PROF, 2 + 4 * self._seconds[number])
                self._run(self._tests[number])
            code = 0
        finally:
            os._exit(code)


def _caches(folders):
    """What the mutated code remembers would hide a mutant."""
    modules = [each for name, each in sys.modules.items() if name.replace(".", "/").startswith(tuple(folders))]
    return {value.cache_clear for each in modules for value in vars(each).values() if hasattr(value, "cache_clear")}
