#!/usr/bin/env python3
"""Run a small migration on a publisher, show it arrive, repair the subscriber, and cut over."""

import textwrap

from harness import Failure, Node, Sandbox, main

MIGRATION = [
    "CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL)",
    "INSERT INTO customers (name) VALUES ('Acme'), ('Globex')",
    "CREATE TYPE status AS ENUM ('open', 'shipped')",
    "CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers,\n"
    "                     price numeric, status status DEFAULT 'open')",
    "INSERT INTO orders (customer, price) VALUES (1, 19.90), (2, 5.25), (1, 120)",
    "ALTER TABLE orders ALTER price TYPE bigint USING price * 100",
    "ALTER TABLE orders RENAME price TO cents",
    "ALTER TABLE orders ADD token uuid DEFAULT gen_random_uuid()",
    "CREATE INDEX CONCURRENTLY ON orders (customer)",
    "UPDATE orders SET status = 'shipped' WHERE id = 1",
]


def show(node: Node, statement: str) -> None:
    print(f"{node.name}=# " + statement.replace("\n", "\n      ") + ";")
    if output := node.sql(f"\\pset format aligned\n\\pset tuples_only off\n{statement}"):
        print(textwrap.indent(output, "      "))


def check_equal(pub: Node, sub: Node) -> None:
    if differences := pub.differences(sub):
        raise Failure("\n".join(["the servers differ:", *differences]))


def demo() -> int:
    with Sandbox("demo") as sandbox:
        pub, sub = sandbox.node("pub", extension=False), sandbox.node("sub", extension=False)
        print(f"Two scratch servers are running {pub.installation.version}.\n")
        show(pub, "CREATE EXTENSION ddl_sync")
        show(pub, "CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
        show(sub, "CREATE EXTENSION ddl_sync")
        show(
            sub,
            f"CREATE SUBSCRIPTION sub CONNECTION '{pub.conninfo}'\n"
            "    PUBLICATION pub WITH (ddl = 'all')",
        )

        print("\nA migration runs on the publisher alone.\n")
        for statement in MIGRATION:
            since = sub.sql("SELECT clock_timestamp()")
            show(pub, statement)
            sub.catch_up(pub)
            applied = sub.sql(
                f"""SELECT regexp_replace(statement, '\\s+', ' ', 'g') FROM ddl_sync.history
                    WHERE handled_at > '{since}' AND message_type = 'Q' ORDER BY handled_at"""
            )
            for line in applied.splitlines():
                print(f"      -> sub applied: {textwrap.shorten(line, 78, placeholder=' ...')}")

        print("\nBoth have the same rows, down to the random tokens.\n")
        for node in (pub, sub):
            show(node, "SELECT * FROM orders ORDER BY id")
        show(sub, "SELECT subscription, state, lag FROM ddl_sync.status")
        check_equal(pub, sub)

        print("\nSomeone damages the subscriber. diff and verify find it, and one call mends it.\n")
        show(sub, "DROP INDEX orders_customer_idx")
        show(sub, "DELETE FROM orders WHERE id = 2")
        show(sub, "SELECT object, fix FROM ddl_sync.diff('sub')")
        show(sub, "SELECT * FROM ddl_sync.verify('sub')")
        show(sub, "CALL ddl_sync.repair('sub')")
        show(sub, "SELECT * FROM ddl_sync.verify('sub')")
        check_equal(pub, sub)

        print("\nOne call moves the writes.\n")
        show(sub, "CALL ddl_sync.cutover('sub')")
        show(sub, "INSERT INTO customers (name) VALUES ('Initech') RETURNING *")
        show(pub, "SELECT closed FROM ddl_sync.fence")
    print("The servers are stopped and removed.")
    return 0


main(demo)
