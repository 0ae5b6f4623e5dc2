"""Measure ddl_sync beside a server with no extension, and print a Markdown table."""

import argparse
import os
import statistics

from harness import Failure, Sandbox, main

from . import cutover, first_load, heavy, large_schemas, measures

# These take a few minutes together.
USUAL = (
    measures.ddl,
    measures.many_tables,
    measures.publications,
    measures.rows,
    heavy.column_values,
    heavy.refresh,
    first_load.first_load,
    first_load.database_load,
    large_schemas.defaults,
    large_schemas.add_tables,
    large_schemas.preflight,
    large_schemas.round_trips,
    cutover.cutover,
    cutover.cutover_all,
)
OTHERS = (
    measures.unsent,
    measures.long_scripts,
    measures.memory,
    measures.diff,
    heavy.growth,
    heavy.verify,
    large_schemas.sequences,
)
MEASURES = {measure.__name__: measure for measure in USUAL + OTHERS}


def bench() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("measures", nargs="*", help=", ".join(MEASURES))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        raise Failure(f"unknown measure {unknown.pop()}; there are {', '.join(MEASURES)}")

    with Sandbox("bench") as shared:
        print(
            f"{shared.installation().version}, {os.cpu_count()} cores, {arguments.rounds} rounds\n"
        )
        print("| Measure | Of | Median | Range |\n|---|---|---|---|")
        for name in arguments.measures or [measure.__name__ for measure in USUAL]:
            with Sandbox("bench") as sandbox:
                for measure, contestant, values in MEASURES[name](sandbox, arguments.rounds):
                    spread = f"{min(values):.2f} to {max(values):.2f}" if len(values) > 1 else ""
                    print(
                        f"| {measure} | {contestant} | {statistics.median(values):.2f} | {spread} |"
                    )
    return 0


main(bench)
