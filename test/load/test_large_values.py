#!/usr/bin/env python3
"""A row that ddl_sync sends itself may be about as large as one that PostgreSQL streams."""

from harness import Failure, Sandbox, main
from harness.tap import Tap

TIMEOUT = 600


def error_of(node, sql):
    try:
        node.sql(sql)
    except Failure as error:
        return str(error)
    return ""


def test():
    tap = Tap(3)
    with Sandbox("large_values") as sandbox:
        pub, sub = sandbox.node("pub"), sandbox.node("sub")
        pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'view')")
        sub.subscribe(pub, "ddl = 'view'")

        # In hex, this is more than the 256 MB that jsonb holds.
        before = pub.sql("SELECT pg_current_wal_insert_lsn()")
        pub.sql("""CREATE MATERIALIZED VIEW large AS
                   SELECT convert_to(repeat(repeat('x', 1000), 135000), 'UTF8') AS v""")
        sub.catch_up(pub, timeout=TIMEOUT)
        tap.equal(sub.sql("SELECT length(v) FROM large"), "135000000", "a value of 135 MB arrives")
        tap.equal(
            pub.sql(f"SELECT pg_current_wal_insert_lsn() - '{before}' < 20e6"),
            "t",
            "compressed, as the view keeps it",
        )

        # JSON takes six bytes for each of these characters.
        error = error_of(
            pub, "CREATE MATERIALIZED VIEW larger AS SELECT repeat(repeat(chr(1), 1000), 175000)"
        )
        tap.equal("too large to replicate" in error, True, "a row that no message holds is refused")
    return tap.status


main(test)
