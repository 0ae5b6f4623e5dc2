"""What a DBA does with a subscription, on a server that has a dialect of its own.

The steps are the same for each such server, and run in order on one pair of databases.  The
dialect's suite says how to reach those, and writes the statements.
"""

from collections.abc import Callable
from dataclasses import dataclass

from .node import Node
from .system import Failure
from .tap import Tap

PLANNED = 18

# While the subscriber's gate is shut, whatever calls this function there stays at row 2.
GATE = """CREATE FUNCTION public.gated(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
          'BEGIN IF i = 2 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN i; END'"""
SHUT_GATE = "BEGIN; SELECT pg_advisory_xact_lock(1); PREPARE TRANSACTION 'gate'"
OPEN_GATE = "ROLLBACK PREPARED 'gate'"
AT_GATE = "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'advisory'"


@dataclass
class Side:
    node: Node
    database: str
    own: Callable[[str], str]  # runs a script in the dialect

    def pg(self, script: str) -> str:
        return self.node.sql(script, self.database)

    def wait_for(self, query: str) -> None:
        self.node.wait_for(query, self.database)

    @property
    def conninfo(self) -> str:
        return f"{self.node.conninfo} dbname={self.database}"


@dataclass
class Script:
    """Statements in the dialect.  Each table has an identity column "id", and a text "word"."""

    schema: str  # of the tables, as PostgreSQL calls it
    table: str  # creates the table {0}
    objects: str  # creates what else the first publisher has
    streamed: str  # creates more, once there is a subscription
    concurrently: bool  # does the dialect have CREATE INDEX CONCURRENTLY?
    narrow: str  # makes "word" of the table small1 shorter
    missed: str  # a migration that the subscriber is to miss, with a table visits (note)


@dataclass
class Upkeep:
    tap: Tap
    pub: Side
    sub: Side
    script: Script
    unequal: Callable[[], list[str]]  # compares the nodes without ddl_sync's help

    def converges(self, description: str) -> None:
        self.sub.node.catch_up(self.pub.node, self.sub.database)
        self.sub.wait_for("SELECT ddl_sync.wait('sub', '1 s')")
        found = self.sub.pg(
            "SELECT * FROM ddl_sync.diff('sub'); SELECT * FROM ddl_sync.verify('sub')"
        )
        self.tap.empty(self.unequal() + found.splitlines(), description)

    def miss(self, script: str) -> None:
        """Run DDL that is not sent, and wait for the subscription to stop."""
        self.pub.pg("ALTER PUBLICATION pub SET (ddl = 'none')")
        self.pub.own(script)
        self.pub.pg("ALTER PUBLICATION pub SET (ddl = 'all')")
        self.sub.wait_for("SELECT state = 'failed' FROM ddl_sync.status")

    def repair(self) -> None:
        """Call repair(), and drop the tables in which it keeps the rows that it has replaced."""
        self.sub.pg(
            r"""CALL ddl_sync.repair('sub');
                SELECT format('DROP TABLE %s', oid::regclass) FROM pg_class
                WHERE relkind = 'r' AND relname ~ '^retired_' \gexec"""
        )

    def first_load(self) -> None:
        """The one tablesync worker is held at the large table, so the stream must fill the rest."""
        pub, sub, loads = self.pub, self.sub, f"{self.script.schema}.loads"
        small = [f"small{number}" for number in range(1, 7)]
        pub.own("\n".join(self.script.table.format(table) for table in ["loads", *small]))
        pub.own("\n".join(f"INSERT INTO {table} (word) VALUES ('first');" for table in small))
        pub.own(self.script.objects)
        pub.pg(
            f"""{GATE}; INSERT INTO {loads} (word) SELECT n::text FROM generate_series(1, 30000) n;
                CREATE INDEX loads_gated ON {loads} (public.gated(id::int));
                CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')"""
        )
        sub.pg(
            f"""ALTER SYSTEM SET max_sync_workers_per_subscription = 1; SELECT pg_reload_conf();
                {SHUT_GATE};
                CREATE SUBSCRIPTION sub CONNECTION '{pub.conninfo}' PUBLICATION pub
                WITH (ddl = 'all', copy_schema = true, slot_name = 'upkeep')"""
        )
        sub.wait_for(AT_GATE)
        building = sub.pg("SELECT index_relid::regclass FROM pg_stat_progress_create_index")
        self.tap.ok(
            building.endswith("loads_gated"), "a copy builds indexes after its rows", building
        )
        unready = "SELECT string_agg(relname, ' ') FROM pg_subscription_rel"
        unready += " JOIN pg_class ON oid = srrelid WHERE srsubstate <> 'r'"
        sub.wait_for(f"SELECT ({unready}) !~ 'small'")
        self.tap.equal(sub.pg(unready), "loads", "small tables get their rows in the stream")
        sub.pg(f"{OPEN_GATE}; ALTER SYSTEM RESET max_sync_workers_per_subscription")
        sub.pg("SELECT pg_reload_conf()")
        self.converges("the first load leaves the nodes alike, also to diff and verify")
        pub.own(self.script.streamed)
        self.converges("so does the DDL that follows")

    def beside_the_stream(self) -> None:
        pub, sub, loads = self.pub, self.sub, f"{self.script.schema}.loads"
        run = pub.own if self.script.concurrently else pub.pg
        check = "CHECK (public.gated(CAST(id AS int)) > 0)"
        run(f"ALTER TABLE {loads} ADD CONSTRAINT sane {check} NOT VALID;")
        for word, statement in [
            (
                "build",
                f"CREATE INDEX CONCURRENTLY ON {loads} (public.gated(CAST(id AS int)), word)",
            ),
            ("validation", f"ALTER TABLE {loads} VALIDATE CONSTRAINT sane"),
        ]:
            sub.pg(SHUT_GATE)
            run(f"{statement};")
            sub.wait_for(AT_GATE)
            pub.own(f"INSERT INTO loads (word) VALUES ('{word}');")
            sub.wait_for(f"SELECT count(*) = 1 FROM {loads} WHERE word::text = '{word}'")
            running = sub.pg("SELECT running[1] FROM ddl_sync.status")
            self.tap.equal(running, statement, f"rows pass a {word}")
            sub.pg(OPEN_GATE)
            self.converges("which then ends")

    def rows(self) -> None:
        self.sub.own("UPDATE small2 SET word = 'wrong'; DELETE FROM loads WHERE id = 7;")
        found = self.sub.pg("SELECT count(*) FROM ddl_sync.verify('sub')")
        self.tap.equal(found, "2", "verify finds a wrong row and a missing one")
        self.repair()
        self.converges("repair mends them")

    def shapes(self) -> None:
        try:
            self.sub.own(self.script.narrow)
            error = "no error"
        except Failure as failure:
            error = str(failure)
        self.tap.ok("would differ" in error, "the subscriber may not narrow a column", error)

        # Once the gap is accepted, the subscriber's own table stands in for the publisher's.
        table = self.script.table.format("early")
        self.sub.own(table.replace("(20", "(3"))
        self.miss(table)
        self.sub.pg("SELECT ddl_sync.skip('sub')")
        self.sub.wait_for("SELECT ddl_sync.wait('sub', '1 s')")
        self.pub.own("INSERT INTO early (word) VALUES ('ab');")
        self.sub.pg("ALTER SUBSCRIPTION sub REFRESH PUBLICATION")
        self.sub.wait_for("SELECT error ~ 'differs' FROM ddl_sync.status")
        error = self.sub.pg("SELECT error FROM ddl_sync.status")
        self.tap.ok("early.word differs" in error, "no row goes into a narrower column", error)
        self.repair()
        self.converges("until repair has widened it")

    def gap(self) -> None:
        self.miss(self.script.missed)
        error = self.sub.pg("SELECT error FROM ddl_sync.status")
        self.tap.ok("ddl option off" in error, "a missed migration stops the subscription", error)
        self.pub.own("INSERT INTO visits (note) VALUES ('äöü');")
        self.repair()
        self.converges("repair brings it, with its rows")

    def cutover(self) -> None:
        self.pub.pg("ALTER PUBLICATION pub SET (publish_via_partition_root = true)")
        self.converges("a change of the publication leaves the server's own tables alone")
        self.sub.pg(f"CALL ddl_sync.cutover('sub', '{self.sub.conninfo}')")
        self.pub, self.sub = self.sub, self.pub
        self.pub.own("INSERT INTO small2 (word) VALUES ('moved');")
        self.pub.own(self.script.table.format("later"))
        self.converges("after a cutover, rows and DDL take the way back")

    def promote(self) -> None:
        self.sub.pg("CALL ddl_sync.promote('sub')")
        self.sub.own("INSERT INTO small2 (word) VALUES ('promoted');")
        found = self.sub.own("SELECT id FROM small2 WHERE word = 'promoted';")
        last = self.pub.own("SELECT MAX(id) FROM small2;")
        self.tap.equal(int(found), int(last) + 1, "promote moves an identity past the rows")

    def run_until_cutover(self) -> None:
        self.first_load()
        self.beside_the_stream()
        self.rows()
        self.shapes()
        self.gap()

    def cutover_and_promote(self) -> None:
        self.cutover()
        self.promote()
