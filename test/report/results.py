"""Reading the TAP output that the suites leave behind."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness.suites import RESULTS

ASSERTION = re.compile(r"(not )?ok\b *\d* *-? *(.*?)(?: *# *(skip|todo)\b *(.*))?", re.I)


@dataclass
class Assertion:
    description: str
    outcome: str
    detail: str = ""


def read_results(file: Path, exited_well: bool) -> list[Assertion]:
    """A file's assertions, and one more that fails if the file did not run to its end."""
    output = (RESULTS / file).read_text(errors="replace") if (RESULTS / file).exists() else ""
    assertions: list[Assertion] = []
    for line in output.splitlines():
        if match := ASSERTION.fullmatch(line):
            failed, description, directive, reason = match.groups()
            outcome = "skipped" if directive else "failed" if failed else "passed"
            assertions.append(Assertion(description or reason or "", outcome))
        elif line.startswith("#") and assertions:
            assertions[-1].detail += line.removeprefix("#").strip() + "\n"

    plan = re.search(r"^1\.\.(\d+)", output, re.M)
    if not plan or int(plan[1]) != len(assertions):
        assertions.append(Assertion("the file runs as many assertions as it plans", "failed"))
    elif not exited_well and all(assertion.outcome != "failed" for assertion in assertions):
        assertions.append(Assertion("the file ends with no error and no crash", "failed"))
    return assertions
