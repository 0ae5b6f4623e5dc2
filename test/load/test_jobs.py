#!/usr/bin/env python3
"""Jobs build complete indexes while the table is written and their workers are ended."""

import os
import random

from harness import Sandbox, main
from harness.background import Repeat
from harness.tap import Tap

ROWS = 20000
SEED = int(os.environ.get("SEED") or 1)

# Most of these updates are heap-only until an index on their column appears.
WRITE = """
    UPDATE t SET a = a + 1, tags = ARRAY[a % 50] WHERE id BETWEEN {0} AND {0} + 20;
    UPDATE t SET b = -b WHERE id = {0};
    DELETE FROM t WHERE id = {0} + 21;
    INSERT INTO t VALUES ({1}, 0, {1}, '{{0}}')"""

INDEXES = ("INDEX {} ON t (a)", "UNIQUE INDEX {} ON t (b)", "INDEX {} ON t USING gin (tags)")
END_WORKERS = """
    SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
    WHERE backend_type = 'ddl_sync job'"""
CHECK = """
    SELECT bt_index_parent_check(c.oid, true) FROM pg_class c JOIN pg_am a ON a.oid = relam
    WHERE relname ~ '^built' AND amname = 'btree'"""
BY_TAG = "SELECT count(*) FROM t WHERE tags && ARRAY(SELECT generate_series(0, 50))"


def test():
    tap = Tap(3)
    choices, places = random.Random(SEED), random.Random(SEED)
    with Sandbox("jobs_under_load") as sandbox:
        pub, sub = sandbox.node("pub"), sandbox.node("sub")
        pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
        sub.subscribe(pub, "ddl = 'all'")
        pub.sql(f"""
            CREATE EXTENSION amcheck;
            CREATE TABLE t (id int PRIMARY KEY, a int, b int, tags int[]) WITH (fillfactor = 70);
            INSERT INTO t SELECT g, g, g, ARRAY[g % 50] FROM generate_series(1, {ROWS}) g""")

        def write(step):
            pub.sql(
                "; ".join(
                    WRITE.format(places.randrange(ROWS), ROWS + 30 + 10 * step + n)
                    for n in range(10)
                )
            )

        with Repeat(write):
            for number, index in enumerate(2 * INDEXES):
                pub.sql("CREATE " + index.format(f"CONCURRENTLY built_{number}"))
                sub.wait_for(f"SELECT to_regclass('built_{number}') IS NOT NULL")
                if choices.random() < 0.5:
                    sub.sql(END_WORKERS)

                # Otherwise the next statement takes over whatever is left.
                if choices.random() < 0.5:
                    sub.wait_for("SELECT ddl_sync.wait('sub', '1 s')")
        sub.wait_for("SELECT ddl_sync.wait('sub', '1 s')")
        sub.sql(CHECK)
        jobs = sub.sql("SELECT count(*) FROM pg_index WHERE indcheckxmin AND indisvalid")
        tap.equal(jobs, str(2 * len(INDEXES)), "each index is a job's, and each B-tree is sound")
        counts = sub.sql(f"SET enable_seqscan = off; {BY_TAG}")
        tap.equal(counts, pub.sql("SELECT count(*) FROM t"), "another kind of index has every row")
        tap.empty(pub.differences(sub), "same schema and rows")
    return tap.status


main(test)
