"""How long the writes pause in a cutover."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from harness import Node, Sandbox

from .measures import Row
from .pair import SETTINGS, TIMEOUT

TABLES = 1000


def _last_commit(logs: Path) -> float:
    """When pgbench's last transaction was acknowledged, in seconds since the epoch."""
    lines = (line.split() for log in logs.glob("pgbench*") for line in log.read_text().splitlines())
    return max(int(fields[4]) + int(fields[5]) / 1e6 for fields in lines)


def _pause(old: Node, new: Node, logs: Path) -> float:
    """Move the writes under pgbench, with a way back, and return the seconds with no commit."""
    logs.mkdir()
    count = "SELECT count(*) FROM pgbench_history"
    before = old.sql(count)
    options = ["--no-vacuum", "--client=4", "--rate=500", f"--time={TIMEOUT}", "--log"]
    with subprocess.Popen(
        [old.installation.bindir / "pgbench", *options, old.conninfo],
        cwd=logs,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as pgbench:
        try:
            new.wait_for(f"SELECT ({count}) > {before} + 1000")
            first_commit = new.sql(f"""
                CALL ddl_sync.cutover('sub', reverse => '{new.conninfo}');
                UPDATE pgbench_branches SET bbalance = 0 WHERE bid = 1;
                SELECT extract(epoch FROM clock_timestamp())""")
            pgbench.wait(TIMEOUT)  # Its clients end at their first refusal.
        finally:
            pgbench.terminate()
    return float(first_commit.splitlines()[-1]) - _last_commit(logs)


def cutover(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    """From the old server's last commit to the new one's first.  The nodes swap each round."""
    old, new = sandbox.node("pub", SETTINGS), sandbox.node("sub", SETTINGS)
    old.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
    new.subscribe(old, "ddl = 'all'")
    old.pgbench("--initialize", "--init-steps=dtpG", "--scale=4")
    old.sql(
        "ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY;\n"
        + "".join(
            f"CREATE TABLE t_{n} (id serial PRIMARY KEY); INSERT INTO t_{n} DEFAULT VALUES;\n"
            for n in range(TABLES)
        )
    )
    seconds = []
    for number in range(rounds):
        new.catch_up(old, timeout=TIMEOUT)
        seconds.append(_pause(old, new, sandbox.directory / f"round{number}"))
        old, new = new, old
    yield f"Pause of writes in a cutover, {TABLES:,} tables and sequences, s", "ddl_sync", seconds
