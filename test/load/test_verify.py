#!/usr/bin/env python3
"""verify() raises no false alarm while pgbench writes, and finds the one row that differs."""

from harness import Sandbox, main
from harness.background import Repeat
from harness.tap import Tap

VERIFY = """
    SET client_min_messages = warning;
    SELECT table_name, differing_rows, examples FROM ddl_sync.verify('sub')"""

# Rows that come and go, a table that is emptied, and a view that is filled anew.
CHURN = """
    INSERT INTO jobs SELECT g % 3 FROM generate_series(1, 50) g;
    DELETE FROM jobs WHERE kind <> 0;
    REFRESH MATERIALIZED VIEW backlog;
    BEGIN; TRUNCATE jobs; INSERT INTO jobs VALUES (0); COMMIT"""


def test():
    tap = Tap(3)
    with Sandbox("verify") as sandbox:
        pub, sub = sandbox.node("pub"), sandbox.node("sub")
        pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
        sub.subscribe(pub, "ddl = 'all'")
        pub.pgbench("--initialize", "--partitions=2")
        pub.sql("""
            CREATE TABLE jobs (kind int); ALTER TABLE jobs REPLICA IDENTITY FULL;
            CREATE MATERIALIZED VIEW backlog AS SELECT count(*), now() FROM jobs;
            INSERT INTO pgbench_accounts VALUES (0, 1, 0)""")

        def transact(_):
            pub.pgbench("--no-vacuum", "--client=3", "--rate=300", "--time=1")

        with Repeat(transact) as load, Repeat(lambda _: pub.sql(CHURN)):
            load.wait(1)
            alarms = [line for _ in range(8) for line in sub.sql(VERIFY).splitlines()]
            tap.empty(alarms, "no false alarm under load")

            # pgbench never picks this account.
            sub.sql("UPDATE pgbench_accounts SET abalance = 1 WHERE aid = 0")
            tap.equal(
                sub.sql(VERIFY),
                "public.pgbench_accounts_1|1|{(aid)=(0)}",
                "one planted row is found among those that change",
            )
            sub.sql("SELECT ddl_sync.resync('sub', 'pgbench_accounts_1')")
            tap.equal(sub.sql(VERIFY), "", "resync mends it")
    return tap.status


main(test)
