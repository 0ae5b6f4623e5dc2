"""The Test Anything Protocol, for the tests that are written in Python."""


class Tap:
    """Prints a plan, and a line for each assertion."""

    def __init__(self, planned: int) -> None:
        self._count = 0
        self.status = 0
        print(f"1..{planned}")

    def ok(self, passed: bool, description: str, detail: str = "") -> None:
        self._count += 1
        print(f"{'ok' if passed else 'not ok'} {self._count} - {description}")
        if not passed:
            self.status = 1
            self.note(detail)

    def equal(self, got: object, expected: object, description: str) -> None:
        self.ok(got == expected, description, f"got: {got!r}\nexpected: {expected!r}")

    def empty(self, lines: list[str], description: str) -> None:
        self.ok(not lines, description, "\n".join(lines[:40]))

    def note(self, text: str) -> None:
        for line in text.splitlines():
            print(f"# {line}")
