"""What takes a third server, or one that lacks the adapter."""

from harness import Node, Sandbox
from harness.tap import Tap

from .ivorysql import ADAPTER, Database, start_server

PLANNED = 9
PUBLISH = "CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all');"


def publisher_without_adapter(tap: Tap, bare: Node) -> None:
    pub = Database.create(bare, "publisher")
    error = pub.error(f"CREATE EXTENSION {ADAPTER};")
    tap.ok(
        "must be preloaded" in error, "the extension asks for its library to be preloaded", error
    )
    pub.pg(f"{PUBLISH} CREATE TABLE parcels (id int PRIMARY KEY)")
    for statement in (
        "CREATE TABLE visits (seen DATE);",
        "CREATE TABLE archive AS SELECT * FROM parcels;",
        "CREATE PACKAGE tariff IS base INT := 3; END;\n/",
    ):
        error = pub.error(statement)
        tap.ok(f"Add {ADAPTER}" in error, f"refused without the adapter: {statement[:24]}", error)
    local = "CREATE TEMPORARY TABLE work (seen DATE); INSERT INTO parcels VALUES (1);"
    tap.equal(pub.error(local), "no error", "temporary tables and rows are not")


def subscriber_without_adapter(tap: Tap, publisher: Node, bare: Node) -> None:
    pub, sub = Database.create(publisher, "served"), Database.create(bare, "unserved")
    pub.oracle(PUBLISH)
    sub.pg(
        f"""CREATE SUBSCRIPTION sub CONNECTION '{publisher.conninfo} dbname=served'
            PUBLICATION pub WITH (ddl = 'all')"""
    )
    pub.oracle("CREATE TABLE visits (seen DATE);")
    bare.wait_for("SELECT error IS NOT NULL FROM ddl_sync.status", sub.name)
    error = sub.pg("SELECT error FROM ddl_sync.status")
    tap.ok('no adapter for dialect "oracle"' in error, "a subscriber without it stops", error)
    sub.pg("DROP SUBSCRIPTION sub")


def chain(tap: Tap, first: Node, second: Node, third: Node) -> None:
    a, b, c = (Database.create(node, "chain") for node in (first, second, third))
    a.oracle(PUBLISH)
    b.oracle(PUBLISH)
    b.subscribe(a, "ddl = 'all'")
    c.subscribe(b, "ddl = 'all', binary = true")
    a.oracle(
        """CREATE TABLE "Visits" (id NUMBER PRIMARY KEY, d DATE DEFAULT SYSDATE, n INT INVISIBLE);
           INSERT INTO "Visits" (id) VALUES (1);
           ALTER TABLE "Visits" ADD checked DATE DEFAULT SYSDATE;
           CREATE TABLE archive AS SELECT * FROM "Visits";
           CREATE FORCE VIEW early AS SELECT id FROM late;
           CREATE TABLE late (id INT PRIMARY KEY);
           SELECT * FROM early;
           CREATE PACKAGE tariff IS base INT := 3; END;
           /"""
    )
    b.catch_up(a)
    c.catch_up(b)
    tap.empty(a.differences(b), "a chain: the second node has what the first has")
    tap.empty(a.differences(c), "and so has the third, with binary rows")
    c.pg("SET ddl_sync.capture = off; DROP TABLE archive")
    tap.ok(a.differences(c) != [], "the comparison sees a difference")


def run_scenarios(tap: Tap, box: Sandbox, publisher: Node, subscriber: Node) -> None:
    bare = start_server(box, "bare", adapter=False)
    publisher_without_adapter(tap, bare)
    subscriber_without_adapter(tap, publisher, bare)
    bare.stop()
    chain(tap, publisher, subscriber, start_server(box, "third"))
