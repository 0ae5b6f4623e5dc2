#!/usr/bin/env python3
"""pgbench builds and uses its schema on the publisher, and an empty subscriber follows."""

from harness import Sandbox, main
from harness.tap import Tap


def test():
    tap = Tap(4)
    with Sandbox("pgbench") as sandbox:
        pub, sub = sandbox.node("pub"), sandbox.node("sub")
        pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'table, index')")
        sub.subscribe(pub, "ddl = 'table, index'")

        # The second round begins by dropping the tables of the first.
        for name in ("first", "second"):
            pub.pgbench("--initialize", "--partitions=4", "--foreign-keys")
            pub.pgbench("--client=4", "--transactions=100")
            sub.catch_up(pub)
            tap.equal(
                sub.sql(
                    "SELECT count(*) FROM pgbench_accounts; SELECT count(*) FROM pgbench_history"
                ),
                "100000\n400",
                f"{name} round: every account and transaction arrives",
            )
            tap.empty(pub.differences(sub), f"{name} round: same schema and rows")
    return tap.status


main(test)
