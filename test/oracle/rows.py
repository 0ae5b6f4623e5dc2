"""A subscriber evaluates a table's expressions as the publisher does, however the rows arrive."""

from harness import Node
from harness.tap import Tap

from .ivorysql import Database

PLANNED = 23

TABLES = """
CREATE TABLE artists (
    id INT PRIMARY KEY, given VARCHAR2(20), family VARCHAR2(20), born DATE,
    whole VARCHAR2(40) GENERATED ALWAYS AS (given || family) STORED,
    shown VARCHAR2(40) GENERATED ALWAYS AS (TO_CHAR(born)) STORED,
    CHECK (given || family IS NOT NULL));
CREATE INDEX artists_name ON artists ((given || family));
CREATE TABLE notes (id INT PRIMARY KEY, a TEXT, b TEXT, c TEXT GENERATED ALWAYS AS (a || b) STORED);
CREATE TABLE casts (id INT PRIMARY KEY, born DATE CHECK (LENGTH(CAST(born AS VARCHAR2(40))) = 10));
CREATE TABLE shelves (id INT, a VARCHAR2(9), b VARCHAR2(9)) PARTITION BY LIST ((a || b));
CREATE TABLE shelves_x PARTITION OF shelves FOR VALUES IN ('x');
CREATE TABLE shelves_rest PARTITION OF shelves DEFAULT;
ALTER SESSION SET nls_date_format = 'DD.MM.YYYY';
SET TimeZone = 'Asia/Tokyo';
CREATE TABLE visits (
    id INT PRIMARY KEY, seen DATE, at TIMESTAMP WITH TIME ZONE,
    shown VARCHAR2(40) GENERATED ALWAYS AS (TO_CHAR(seen)) STORED,
    clock VARCHAR2(40) GENERATED ALWAYS AS (TO_CHAR(at, 'HH24')) STORED);
"""
NATIVE = """CREATE TABLE native (id int PRIMARY KEY, a text, b text,
                                 c text GENERATED ALWAYS AS (a || b) STORED CHECK (c IS NULL))"""
ROWS = """
INSERT INTO artists (id, family, born) VALUES
    ({0}, 'solo', TO_DATE('1970-03-05 14:30:15', 'YYYY-MM-DD HH24:MI:SS')),
    (-{0}, 'solo', TO_DATE('1971-04-06 01:02:03', 'YYYY-MM-DD HH24:MI:SS'));
INSERT INTO notes (id, a) VALUES ({0}, 'a');
INSERT INTO casts VALUES ({0}, DATE '2024-03-05');
INSERT INTO shelves VALUES ({0}, NULL, 'x');
ALTER SESSION SET nls_date_format = 'DD.MM.YYYY';
SET TimeZone = 'Asia/Tokyo';
INSERT INTO visits (id, seen, at) VALUES ({0}, TO_DATE('2024-03-05', 'YYYY-MM-DD'), SYSTIMESTAMP);
"""
# An index scan, which gives other rows than the table has if the index was built in the other mode.
BY_INDEX = """SET enable_seqscan = off; SET enable_bitmapscan = off;
              SELECT count(*) FROM artists WHERE {} = 'solo';"""


def insert(pub: Database, key: int) -> None:
    pub.oracle(ROWS.format(key))
    pub.pg(f"INSERT INTO native (id, a) VALUES ({key}, 'a')")


def check(tap: Tap, pub: Database, sub: Database, way: str) -> None:
    sub.catch_up(pub)
    tap.empty(pub.differences(sub), f"rows {way} have the publisher's values and partitions")
    tap.equal(
        sub.oracle(BY_INDEX.format("given || family")),
        pub.oracle("SELECT count(*) FROM artists;"),
        "and are in an index on a concatenation",
    )


def copies(tap: Tap, pub: Database, subscriber: Node) -> None:
    sub = Database.create(subscriber, "rows_offered")
    sub.subscribe(pub, "ddl = 'all', copy_schema = true")
    check(tap, pub, sub, "of small tables, after copy_schema,")
    sub.drop()

    # Such a publication sends the tables' definitions, and this few are left to tablesync.
    pub.pg("DROP PUBLICATION pub; CREATE PUBLICATION pub WITH (ddl = 'table, index')")
    pub.pg("ALTER PUBLICATION pub SET (publish_via_partition_root = true)")
    sub = Database.create(subscriber, "rows_joined")
    sub.subscribe(pub, "ddl = 'table, index'")
    for tables in "artists, notes, casts", "shelves, visits, native":
        pub.pg(f"ALTER PUBLICATION pub ADD TABLE {tables}")
        sub.catch_up(pub)
    check(tap, pub, sub, "of tables that join")
    sub.drop()


def builds(tap: Tap, pub: Database, sub: Database) -> None:
    by_index = BY_INDEX.format("family || given")
    everyone = pub.oracle("SELECT count(*) FROM artists;")
    pub.oracle("ALTER TABLE artists SET (parallel_workers = 2);")
    pub.oracle("CREATE INDEX CONCURRENTLY artists_back ON artists ((family || given));")
    sub.catch_up(pub)
    sub.node.wait_for("SELECT bool_and(indisvalid) FROM pg_index", sub.name)
    tap.equal(sub.oracle(by_index), everyone, "an index that a job builds has all rows")

    sub.pg("DROP INDEX artists_back; DELETE FROM visits; DELETE FROM notes")
    sub.pg("DELETE FROM artists WHERE id < 0; DELETE FROM shelves; DELETE FROM native")
    sub.pg("ALTER TABLE artists DROP CONSTRAINT artists_check")
    repair = "CALL ddl_sync.repair('sub');\nSHOW ivorysql.compatible_mode"
    sub.oracle("ALTER TABLE visits ADD CONSTRAINT own CHECK (TO_DATE(shown, 'HH24') > seen);")
    after = sub.pg(f"\\set ON_ERROR_STOP off\n{repair};\nSELECT count(*) FROM visits")
    tap.equal(after.split()[-2:], ["pg", "0"], "a repair that fails leaves its session's mode")
    sub.pg("ALTER TABLE visits DROP CONSTRAINT own")
    tap.equal(sub.pg(repair).split()[-1], "pg", "and so does one that succeeds")
    check(tap, pub, sub, "that repair brings")
    tap.equal(sub.oracle(by_index), everyone, "as in one that it builds")


def own_trigger(tap: Tap, pub: Database, sub: Database) -> None:
    sub.pg(
        """CREATE TABLE seen (whole text);
           CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
               INSERT INTO public.seen VALUES (NEW.a || NEW.b); RETURN NEW; END$$;
           CREATE TRIGGER early BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION see();
           CREATE TRIGGER late AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION see();
           ALTER TABLE notes ENABLE ALWAYS TRIGGER early, ENABLE ALWAYS TRIGGER late"""
    )
    insert(pub, 3)
    sub.catch_up(pub)
    got = sub.pg("SELECT count(*), count(whole) FROM seen")
    tap.equal(got, "2|0", "the subscriber's own triggers stay in PostgreSQL's mode")
    sub.pg("DROP TABLE seen; DROP FUNCTION see CASCADE")


def labels(tap: Tap, pub: Database, sub: Database) -> None:
    label = "SECURITY LABEL FOR ddl_sync_ivorysql ON TABLE {} IS '{}';"
    error = pub.error(label.format("notes", "db2"))
    tap.ok("invalid security label" in error, "a label must name a mode", error)
    pub.pg(label.format("artists", "pg"))
    pub.pg("UPDATE artists SET given = 'a', born = NULL WHERE id = 1")
    pub.pg(label.format("notes", "pg") + "INSERT INTO notes (id, a) VALUES (9, 'a')")
    sub.catch_up(pub)
    tap.empty(pub.differences(sub), "a label gives a table PostgreSQL's mode")

    sub.pg("UPDATE notes SET a = a WHERE id = 1")
    got = sub.pg("SELECT table_name, differing_rows FROM ddl_sync.verify('sub')")
    tap.equal(got, "public.notes|1", "verify finds a row whose generated column alone differs")


def cut_statements(tap: Tap, pub: Database, subscriber: Node) -> None:
    pub.pg("DROP PUBLICATION pub")
    sub = Database.create(subscriber, "rows_cut")
    pub.oracle(
        """CREATE TABLE "cut" (id INT PRIMARY KEY, a TEXT, b TEXT, hidden TEXT);
           CREATE TABLE late (id INT PRIMARY KEY, a TEXT, b TEXT, hidden TEXT);
           CREATE PUBLICATION pub FOR TABLE "cut" (id, a, b), late (id, a, b)
               WITH (ddl = 'table, index');"""
    )
    sub.subscribe(pub, "ddl = 'table, index', copy_schema = true")
    pub.oracle(
        """ALTER TABLE "cut" ADD CHECK (a || b IS NOT NULL), ADD CHECK (hidden IS NULL);
           CREATE INDEX late_hidden ON late ((a || hidden));
           ALTER TABLE late ADD CHECK (a || b IS NOT NULL);
           INSERT INTO "cut" (id, a) VALUES (1, 'a');
           INSERT INTO late (id, a) VALUES (1, 'a');"""
    )
    sub.catch_up(pub)
    got = sub.pg('SELECT count(*) FROM "CUT", late')
    tap.equal(got, "1", "a table gets its label from a statement that is cut or hidden")
    tap.equal(sub.pg("SELECT * FROM ddl_sync.diff('sub')"), "", "and diff finds it the same")
    sub.drop()


def run_rows(tap: Tap, publisher: Node, subscriber: Node) -> None:
    pub, sub = Database.create(publisher, "rows"), Database.create(subscriber, "rows")
    pub.oracle("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all');")
    sub.subscribe(pub, "ddl = 'all'")
    pub.oracle(TABLES + "ALTER TABLE shelves REPLICA IDENTITY FULL;")
    pub.pg(NATIVE)
    insert(pub, 1)
    check(tap, pub, sub, "in the stream")
    pub.pg("ALTER PUBLICATION pub SET (publish_via_partition_root = true)")
    insert(pub, 2)
    pub.oracle("UPDATE artists SET born = born + 1, given = family, family = NULL WHERE id = 2;")
    check(tap, pub, sub, "that are updated, or routed by a root,")
    own_trigger(tap, pub, sub)
    for table in "artists", "notes", "casts", "shelves", "visits", "native":
        sub.pg(f"SELECT ddl_sync.resync('sub', '{table}')")
        sub.catch_up(pub)
    check(tap, pub, sub, "that tablesync copies")
    builds(tap, pub, sub)
    tap.equal(sub.pg("SELECT * FROM ddl_sync.diff('sub')"), "", "diff finds the same labels")
    sub.drop()
    copies(tap, pub, subscriber)

    sub = Database.create(subscriber, "rows_labelled")
    pub.pg("DROP PUBLICATION pub; CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
    sub.subscribe(pub, "ddl = 'all', copy_schema = true")
    labels(tap, pub, sub)
    sub.drop()
    cut_statements(tap, pub, subscriber)
    pub.drop()
