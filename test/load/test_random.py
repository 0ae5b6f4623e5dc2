#!/usr/bin/env python3
"""Random DDL and DML from several connections leave both nodes the same.

SEEDS (such as 7 or 1-30) fixes each connection's script, though not how they interleave.
STATEMENTS is the length of a script.  The scripts are kept beside the servers' logs.
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import workload

from harness import Failure, Sandbox, main, seeds
from harness.tap import Tap

CONNECTIONS = 4
STATEMENTS = int(os.environ.get("STATEMENTS") or 300)
# The first leaves streaming at its default, which is parallel apply on 18.
OPTIONS = ["binary = false", "streaming = on", "streaming = off, binary = true"]


def run_seed(tap, seed):
    options = OPTIONS[seed % len(OPTIONS)]
    with Sandbox(f"random-{seed}") as sandbox:
        pub, sub = sandbox.node("pub", workload.SETTINGS | workload.STREAMING), sandbox.node("sub")
        workload.prepare(pub, sub, CONNECTIONS, f"ddl = 'all', {options}")
        scripts = [workload.Generator(seed, n).script(STATEMENTS) for n in range(CONNECTIONS)]
        sandbox.logs.mkdir(parents=True, exist_ok=True)
        for number, script in enumerate(scripts):
            (sandbox.logs / f"connection-{number}.sql").write_text(script)

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            done = sum(pool.map(lambda script: workload.execute(pub, script), scripts), Counter())
        tags = ["CREATE TABLE", "ALTER TABLE", "DROP TABLE", "INSERT", "UPDATE"]
        tap.ok(
            all(done[tag] for tag in tags) and done["ALTER TABLE"] > STATEMENTS / 10,
            f"seed {seed}: the publisher accepted a mix of DDL and DML",
            str(done),
        )
        try:
            sub.catch_up(pub)
            differences = pub.differences(sub)
        except Failure as error:
            differences = str(error).splitlines()
        tap.empty(differences, f"seed {seed}: same schema and rows with {options}")


def test():
    chosen = seeds("1-3")
    tap = Tap(2 * len(chosen))
    for seed in chosen:
        run_seed(tap, seed)
    return tap.status


main(test)
