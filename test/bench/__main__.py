"""Measure ddl_sync beside no extension and pgl_ddl_deploy, and print a Markdown table."""

import argparse
import os
import statistics

from harness import Failure, Sandbox, main

from .measures import MEASURES


def bench() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"{', '.join(MEASURES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        raise Failure(f"unknown measure {unknown.pop()}; there are {', '.join(MEASURES)}")

    with Sandbox("bench") as shared:
        print(
            f"{shared.installation().version}, {os.cpu_count()} cores, {arguments.rounds} rounds\n"
        )
        print("| Measure | Of | Median | Range |\n|---|---|---|---|")
        for name in arguments.measures or MEASURES:
            with Sandbox("bench") as sandbox:
                for measure, contestant, values in MEASURES[name](sandbox, arguments.rounds):
                    spread = f"{min(values):.2f} to {max(values):.2f}" if len(values) > 1 else ""
                    print(
                        f"| {measure} | {contestant} | {statistics.median(values):.2f} | {spread} |"
                    )
    return 0


main(bench)
