"""Runs the cases and the scenarios, and checks the manual's table."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import TOP, Failure, Sandbox
from harness.tap import Tap

from . import rows, scenarios, upkeep
from .cases import Case, read_cases, run_case
from .ivorysql import require_ivorysql, start_server

SIDE_BY_SIDE = 3


def check_manual(tap: Tap, cases: list[Case], passed: Counter[tuple[str, str]]) -> None:
    rows = [
        [topic, count, passed[topic, "streamed"], passed[topic, "copied"]]
        for topic, count in Counter(case.topic for case in cases).items()
    ]
    rows.append(["all", *(sum(row[column] for row in rows) for column in (1, 2, 3))])
    table = "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
    manual = (TOP / "docs/dialects/oracle.md").read_text(encoding="utf-8")
    tap.ok(table in manual, "docs/dialects/oracle.md has the measured table", table)


def run_suite(pg_config: str, pattern: str) -> int:
    require_ivorysql(pg_config)
    cases = [case for case in read_cases() if re.search(pattern, str(case))]
    with_scenarios = bool(re.search(pattern, "scenarios"))
    with_upkeep = bool(re.search(pattern, "upkeep"))
    with_rows = bool(re.search(pattern, "rows"))
    if not (cases or with_scenarios or with_upkeep or with_rows):
        raise Failure(f'no case matches "{pattern}"')

    planned = sum(1 + case.is_whole for case in cases) + with_scenarios * scenarios.PLANNED
    tap = Tap(planned + with_rows * rows.PLANNED + with_upkeep * upkeep.PLANNED + (not pattern))
    passed: Counter[tuple[str, str]] = Counter()
    # The sandbox closes first, so that on a signal the cases lose their servers and end.
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool, Sandbox("oracle") as box:
        # Values that follow the time zone must not follow it to the other node.
        publisher = start_server(box, "pub", "Europe/Berlin")
        subscriber = start_server(box, "sub", "America/Chicago")
        runs = [pool.submit(run_case, *each, publisher, subscriber) for each in enumerate(cases)]
        for case, run in zip(cases, runs, strict=True):
            for way, error in run.result().items():
                tap.ok(not error, f"{way}: {case}", error)
                passed[case.topic, way] += not error
        if with_rows:
            rows.run_rows(tap, publisher, subscriber)
        if with_scenarios:
            scenarios.run_scenarios(tap, box, publisher, subscriber)
        if with_upkeep:
            upkeep.run_upkeep(tap, publisher, subscriber)
    if not pattern:
        check_manual(tap, cases, passed)
    return tap.status
