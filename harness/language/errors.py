"""Why a tree is no program."""

from harness.language.tree import Class, Helper, Statement

Culprit = Statement | Helper | Class | None


class Invalid(Exception):
    def __init__(self, cause: str, where: Culprit) -> None:
        super().__init__(cause)
        self.where = where
