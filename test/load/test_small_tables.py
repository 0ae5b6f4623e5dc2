#!/usr/bin/env python3
"""Small tables get their rows again and again, while they are written and altered.

The tables have no key, so a row that arrives twice or never stays to be seen.  SEEDS (such as 7 or
1-30) fixes what is written and what is copied, though not how that interleaves.
"""

import random

from harness import Sandbox, main, seeds
from harness.background import Repeat
from harness.tap import Tap

TABLES = 24
COPIED = 16  # in each round
ROUNDS = 4


def write(chance):
    """Return some transactions, each of which writes two tables in the order of their names."""
    script = []
    for _ in range(40):
        first, second = sorted(chance.sample(range(TABLES), 2))
        script += [
            f"BEGIN; INSERT INTO t{first} (v) VALUES ({chance.randrange(9)})",
            f"UPDATE t{second} SET v = v + 1 WHERE v = {chance.randrange(9)}",
            f"DELETE FROM t{second} WHERE v > 8; COMMIT",
        ]
    return ";\n".join(script)


def alter(chance):
    table = f"t{chance.randrange(TABLES)}"
    return f"""
        ALTER TABLE {table} ADD extra int DEFAULT 1;
        ALTER TABLE {table} ALTER v TYPE {chance.choice(["int", "bigint"])} USING 8 - v;
        ALTER TABLE {table} DROP extra"""


def test():
    chosen = seeds("1-2")
    tap = Tap(len(chosen) + 1)
    with Sandbox("small_tables") as sandbox:
        pub, sub = sandbox.node("pub"), sandbox.node("sub")
        pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'table')")
        sub.subscribe(pub, "ddl = 'table'")
        for number in range(TABLES):
            pub.sql(f"CREATE TABLE t{number} (v int); ALTER TABLE t{number} REPLICA IDENTITY FULL")
        sub.catch_up(pub)
        for seed in chosen:
            writes, copies = random.Random(f"{seed} writes"), random.Random(f"{seed} copies")
            with Repeat(lambda _, chance=writes: pub.sql(write(chance))) as load:
                for _ in range(ROUNDS):
                    load.wait(1)
                    sub.sql("ALTER SUBSCRIPTION sub DISABLE")
                    sub.wait_for("SELECT count(pid) = 0 FROM pg_stat_subscription")
                    sub.sql(f"""
                        SELECT ddl_sync.resync('sub', format('t%s', n)::regclass)
                        FROM unnest(ARRAY{copies.sample(range(TABLES), COPIED)}) n;
                        ALTER SUBSCRIPTION sub ENABLE""")
                    pub.sql(alter(copies))
                    if copies.random() < 0.3:
                        sub.restart("immediate")
            sub.catch_up(pub)
            tap.empty(pub.differences(sub), f"seed {seed}: same schema and rows")
        copied = sub.log_tail(100000).count("has finished")
        tap.equal(copied < len(chosen) * ROUNDS * COPIED, True, "some needed no tablesync worker")
    return tap.status


main(test)
