"""How long the writes pause in a cutover."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import Node, Sandbox
from harness.system import run

from .measures import Row
from .pair import SETTINGS, TIMEOUT

TABLES = int(os.environ.get("TABLES") or 1000)
TRANSACTIONS_A_SECOND = 500


def _last_commit(logs: Path) -> float:
    """When pgbench's last transaction was acknowledged, in seconds since the epoch."""
    lines = (line.split() for log in logs.glob("pgbench*") for line in log.read_text().splitlines())
    return max(int(fields[4]) + int(fields[5]) / 1e6 for fields in lines)


@contextlib.contextmanager
def _pgbench(node: Node, database: str, rate: float, logs: Path) -> Iterator[subprocess.Popen]:
    options = ["--no-vacuum", "--client=4", f"--rate={rate}", f"--time={TIMEOUT}", "--log"]
    with subprocess.Popen(
        [node.installation.bindir / "pgbench", *options, f"{node.conninfo} dbname={database}"],
        cwd=logs,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as pgbench:
        try:
            yield pgbench
        finally:
            pgbench.terminate()


def _pause(old: Node, new: Node, databases: list[str], call: str, logs: Path) -> float:
    """Move the writes under pgbench, with a way back, and return the seconds with no commit."""
    logs.mkdir()
    count = "SELECT count(*) FROM pgbench_history"
    rate = TRANSACTIONS_A_SECOND / len(databases)
    goals = {name: int(old.sql(count, name)) + 2 * rate for name in databases}
    with contextlib.ExitStack() as stack:
        loads = [stack.enter_context(_pgbench(old, name, rate, logs)) for name in databases]
        for name, goal in goals.items():
            new.wait_for(f"SELECT ({count}) > {goal}", name, TIMEOUT)
        first_commit = new.sql(f"""
            CALL ddl_sync.{call}reverse => '{new.conninfo}', timeout => '{TIMEOUT} s');
            UPDATE pgbench_branches SET bbalance = 0 WHERE bid = 1;
            SELECT extract(epoch FROM clock_timestamp())""")
        for load in loads:
            load.wait(TIMEOUT)  # Its clients end at their first refusal.
    return float(first_commit.splitlines()[-1]) - _last_commit(logs)


def _pauses(sandbox: Sandbox, rounds: int, count: int, call: str) -> list[float]:
    """From the old server's last commit to the new one's first.  The nodes swap each round."""
    old, new = sandbox.node("pub", SETTINGS), sandbox.node("sub", SETTINGS)
    databases = ["postgres", *(f"db_{n}" for n in range(1, count))]
    for name in databases[1:]:
        old.sql(f"CREATE DATABASE {name}")

    # The tables come through the stream, which is much quicker than a copy of each.
    new.sql(f"CALL ddl_sync.subscribe_all('{old.conninfo}')")
    for name in databases:
        options = ["--initialize", "--init-steps=dtpG", f"--scale={max(1, 4 // count)}"]
        run(old.installation.bindir / "pgbench", *options, f"{old.conninfo} dbname={name}")
        old.sql(
            "ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY;\n"
            + "".join(
                f"CREATE TABLE t_{n} (id serial PRIMARY KEY); INSERT INTO t_{n} DEFAULT VALUES;\n"
                for n in range(TABLES)
            ),
            name,
        )
    seconds = []
    for number in range(rounds):
        for name in databases:
            new.sql(f"SELECT ddl_sync.wait('ddl_sync_cluster', '{TIMEOUT} s')", name)
        seconds.append(_pause(old, new, databases, call, sandbox.directory / f"round{number}"))
        old, new = new, old
    return seconds


def cutover(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    seconds = _pauses(sandbox, rounds, 1, "cutover('ddl_sync_cluster', ")
    yield f"Pause of writes in a cutover, {TABLES:,} tables and sequences, s", "ddl_sync", seconds


def cutover_all(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    seconds = _pauses(sandbox, rounds, 5, "cutover_all(")
    yield (
        f"Pause of writes in cutover_all, 5 databases of {TABLES:,} tables, s",
        "ddl_sync",
        seconds,
    )
