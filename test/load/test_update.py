#!/usr/bin/env python3
"""A running pair of servers is updated from each earlier release, the subscriber first.

The servers "pub" and "sub" have these databases:

    postgres  is published whole, so that the two can be compared.
    options   has a publication of some tables, and every option that the release knows.
    back      is published the other way, so that its publisher is updated before its subscriber.
    moved     was moved to "sub" by a cutover, and is closed on "pub".  Release 1.0 has no cutover.
"""

import itertools
import json
import re

from harness import Sandbox, main
from harness.releases import COMMITS, released_source, why_no_releases
from harness.tap import Tap

# Writes a message of every type.  A part that is applied twice, or not at all, shows in the rows.
MIGRATION = """
    CREATE SCHEMA s{n};
    SET search_path = s{n}, public;
    SET DateStyle = 'ISO, DMY';
    CREATE TYPE mood AS ENUM ('calm');
    CREATE TABLE t (id serial PRIMARY KEY, cents int CHECK (cents > 0), m mood,
                    day date DEFAULT '01/02/2020');
    INSERT INTO t (cents) SELECT generate_series(1, 10);
    ALTER TABLE t ALTER cents TYPE bigint USING cents * 100;
    ALTER TABLE t ADD token uuid DEFAULT gen_random_uuid();
    CREATE INDEX CONCURRENTLY ON t (cents);
    ALTER TABLE t DISABLE TRIGGER ALL;
    ALTER TABLE t ENABLE TRIGGER ALL, DROP COLUMN IF EXISTS absent;
    CREATE TABLE keyless AS SELECT id FROM t;
    ALTER TABLE keyless ADD chance float8 DEFAULT random();
    ALTER TABLE keyless SET UNLOGGED;
    INSERT INTO keyless VALUES (0, 0);
    ALTER TABLE keyless SET LOGGED;
    CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF parts DEFAULT;
    INSERT INTO parts VALUES (1);
    CREATE MATERIALIZED VIEW sums AS SELECT sum(cents), random() FROM t;
    CREATE FUNCTION one() RETURNS int RETURN 1;
    REVOKE ALL ON ALL FUNCTIONS IN SCHEMA s{n} FROM PUBLIC;
    GRANT SELECT ON ALL TABLES IN SCHEMA s{n} TO PUBLIC;
    DROP TYPE mood CASCADE;
    ALTER TABLE t RENAME TO orders;
    SELECT ddl_sync.pg_sync_ddl('COMMENT ON TABLE orders IS ''by hand''', run_locally => true);
    SELECT ddl_sync.sync_sequences('pub');
"""

# Every database has these tables.
TABLES = """
    CREATE SCHEMA app;
    CREATE TABLE app.parent (id int PRIMARY KEY, n int);
    CREATE TABLE app.child (id int PRIMARY KEY REFERENCES app.parent);
"""
ROWS = """
    TRUNCATE app.parent, app.child;
    DELETE FROM app.parent;
    INSERT INTO app.parent VALUES (1, 0), (2, 0);
    DELETE FROM app.parent WHERE id = 2;
    UPDATE app.parent SET n = {n};
"""
TEMPORARY = """
    CREATE TEMP TABLE scratch (id serial PRIMARY KEY);
    CREATE TEMP TABLE copied AS SELECT 1 AS id;
    ALTER TABLE scratch ADD note text;
    CREATE INDEX ON scratch (note);
    INSERT INTO scratch DEFAULT VALUES;
    DROP TABLE scratch;
"""

# The options of the publication and of the subscription in the database "options".
OPTIONS_OF_1_0 = (
    {"ddl": "table,index"},
    {"ddl": "table,index", "role_map": '{"theirs": "ours"}'},
)
OPTIONS = {
    "1.0": OPTIONS_OF_1_0,
    "1.1": (
        OPTIONS_OF_1_0[0] | {"ddl_dependencies": "true", "auto_replica_identity": "true"},
        OPTIONS_OF_1_0[1]
        | {"missing_roles": "create", "on_leave": "retire", "on_drop": "retire"}
        | {"on_drift": "stop"},
    ),
}
ASSERTIONS = {"1.0": 21, "1.1": 31}

UPDATE = "ALTER EXTENSION ddl_sync UPDATE"
UPDATE_HINT = f"HINT: .*{UPDATE}"
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'ddl_sync'"
HISTORY = """SELECT subscription, outcome, handled_at, published_at, lsn, message_type, role,
                    target_table, md5(statement) FROM ddl_sync.history"""
ACCEPTED = "SELECT subscription, object, accepted_at, accepted_by FROM ddl_sync.accepted_drift"
COLUMNS = "SELECT attname FROM pg_attribute WHERE attrelid = 'app.child'::regclass ORDER BY attnum"
DIFF = "SELECT object FROM ddl_sync.diff('sub')"


def with_clause(options):
    return ", ".join(f"{name} = '{value}'" for name, value in options.items())


def connect(publisher, subscriber, database, form, published, subscribed):
    """Give both servers the database with TABLES, and subscribe one to the other."""
    for node in (publisher, subscriber):
        if database != "postgres":
            node.sql(f"CREATE DATABASE {database}")
            node.sql("CREATE EXTENSION ddl_sync", database)
    publisher.sql(
        f"{TABLES} CREATE PUBLICATION pub FOR {form} WITH ({with_clause(published)})", database
    )
    # For more kinds, these releases need pg_dump, which cannot read a server of a later major.
    if subscribed["ddl"] == "all":
        subscriber.sql(TABLES, database)
    else:
        subscribed = subscribed | {"copy_schema": "true"}
    subscriber.sql(
        f"""CREATE SUBSCRIPTION sub CONNECTION '{publisher.conninfo} dbname={database}'
            PUBLICATION pub WITH ({with_clause(subscribed)}, slot_name = {database})""",
        database,
    )


class Update:
    """The steps of one update, which run in the order in which they are written here."""

    def __init__(self, tap, sandbox, release):
        self.tap, self.sandbox, self.release = tap, sandbox, release
        source = released_source(release)
        self.pub, self.sub = (sandbox.node(name, source=source) for name in ("pub", "sub"))
        self.numbers = itertools.count(1)

    def equal(self, got, expected, description):
        self.tap.equal(got, expected, f"from {self.release}: {description}")

    def matches(self, text, pattern, description):
        found = re.search(pattern, text) is not None
        self.tap.ok(found, f"from {self.release}: {description}", text or "no error")

    def migrate(self):
        """Run DDL in both databases that "sub" subscribes to."""
        n = next(self.numbers)
        self.pub.sql(MIGRATION.format(n=n))
        self.pub.sql(f"ALTER TABLE app.child ADD c{n} int", "options")

    def converges(self, description):
        for database in ("postgres", "options"):
            self.sub.catch_up(self.pub, database)
        differences = self.pub.differences(self.sub)
        if self.pub.sql(COLUMNS, "options") != self.sub.sql(COLUMNS, "options"):
            differences.append('the columns of app.child in the database "options"')
        self.tap.empty(differences, f"from {self.release}: {description}")

    def switch(self, action, *databases):
        """ENABLE or DISABLE subscriptions of "sub"."""
        for database in databases:
            self.sub.sql(f"ALTER SUBSCRIPTION sub {action}", database)
            if action == "DISABLE":
                self.pub.wait_for(
                    f"SELECT NOT active FROM pg_replication_slots WHERE slot_name = '{database}'"
                )

    def write_rows(self, node, database):
        """Run ROWS, and return a query that is true wherever they have arrived."""
        n = next(self.numbers)
        node.sql(ROWS.format(n=n), database)
        return f"SELECT array_agg(n) = '{{{n}}}' FROM app.parent"

    def options_of(self, node, view, options):
        columns = ", ".join(f"'{name}', {name}::text" for name in options)
        found = node.sql(f"SELECT json_build_object({columns}) FROM ddl_sync.{view}", "options")
        return json.loads(found)

    def set_up(self):
        pub, sub = self.pub, self.sub
        pub.sql("CREATE ROLE theirs")
        sub.sql("CREATE ROLE ours")
        everything = ("ALL TABLES", {"ddl": "all"}, {"ddl": "all"})
        connect(pub, sub, "postgres", *everything)
        connect(pub, sub, "options", "TABLES IN SCHEMA app", *OPTIONS[self.release])
        connect(sub, pub, "back", *everything)
        pub.catch_up(sub, "back")
        self.migrate()
        self.converges("two servers of that release converge")
        if self.release == "1.0":
            return
        sub.sql(
            """CREATE INDEX own ON app.parent (n);
               SELECT ddl_sync.accept_drift('sub', 'index app.own')""",
            "options",
        )
        self.accepted = sub.sql(ACCEPTED, "options")
        connect(pub, sub, "moved", *everything)
        sub.catch_up(pub, "moved")
        sub.sql(f"CALL ddl_sync.cutover('sub', '{sub.conninfo} dbname=moved')", "moved")

    def update_subscriber(self):
        pub, sub = self.pub, self.sub
        self.switch("DISABLE", "postgres", "options")
        history = set(sub.sql(HISTORY).splitlines())
        arrived = self.write_rows(pub, "postgres")
        self.migrate()
        self.sandbox.install_this_tree(sub)

        self.switch("ENABLE", "postgres", "options")
        error = sub.next_worker_error("CREATE SCHEMA")
        self.matches(error, UPDATE_HINT, "with new files alone, replay stops with a hint")
        self.equal(sub.sql(arrived), "t", "the rows before that statement have arrived")
        self.equal(sub.error_of(TEMPORARY), "", "the subscriber's temporary tables work")

        for database in ("postgres", "options"):
            sub.sql(UPDATE, database)
        self.converges("after ALTER EXTENSION, the subscriber replays its backlog")
        kept = set(sub.sql(HISTORY).splitlines())
        self.equal((bool(history), history - kept), (True, set()), "it has kept its history")
        self.migrate()
        self.converges("and follows the older publisher")

    def get_ahead_of_subscriber(self):
        pub, sub = self.pub, self.sub
        sub.sql(UPDATE, "back")
        sub.sql("INSERT INTO app.parent VALUES (1)", "back")
        pub.catch_up(sub, "back")
        self.equal(
            pub.sql(f"SELECT id FROM app.parent; {VERSION}", "back"),
            f"1\n{self.release}",
            "a publisher's update is not replicated, and its rows reach an older subscriber",
        )
        sub.sql("CREATE TABLE app.newer AS SELECT 1 AS id", "back")
        error = pub.next_worker_error('"app"."newer"')
        self.matches(error, "newer.*update", "that stops at a newer message, and says to update")
        if self.release == "1.0":
            # With the triggers off a worker would pass over the message, so it is stopped first.
            pub.sql("ALTER SUBSCRIPTION sub DISABLE", "back")
            sub.wait_for("SELECT NOT active FROM pg_replication_slots WHERE slot_name = 'back'")
            pub.sql("ALTER TABLE ddl_sync.pg_publication_sync DISABLE TRIGGER ALL", "back")

    def update_publisher(self):
        pub, sub = self.pub, self.sub
        self.switch("DISABLE", "postgres")
        self.migrate()
        self.sandbox.install_this_tree(pub)

        statement = "ALTER TABLE app.parent ADD refused int"
        error = pub.error_of(statement)
        self.matches(error, UPDATE_HINT, "with new files alone, published DDL fails with a hint")
        self.equal(pub.error_of(TEMPORARY), "", "the publisher's temporary tables work")
        self.write_rows(pub, "postgres")
        arrived = self.write_rows(pub, "options")
        sub.catch_up(pub, "options")
        self.equal(sub.sql(arrived, "options"), "t", "and its rows replicate")

        for database in ("postgres", "options", "back"):
            pub.sql(UPDATE, database)
        self.equal(pub.error_of(statement), "", "after ALTER EXTENSION, the same DDL runs")
        self.migrate()
        self.switch("ENABLE", "postgres")
        self.converges("a backlog that spans the publisher's update arrives")
        self.equal(sub.sql(DIFF), "", "and diff() finds nothing")
        lagging = "SELECT count(*), count(*) FILTER (WHERE last_value IS DISTINCT FROM 10)"
        self.equal(
            sub.sql(f"{lagging} FROM pg_sequences"), "5|0", "all sequences have their values"
        )

        description = "the subscriber that had stopped goes on once it is updated"
        if self.release == "1.0":
            pub.sql("ALTER SUBSCRIPTION sub ENABLE", "back")
            description += ", and the triggers of its queue are on again"
        pub.catch_up(sub, "back")
        self.equal(pub.sql("TABLE app.newer", "back"), "1", description)

    def check_options(self):
        pub, sub = self.pub, self.sub
        self.equal(
            (
                self.options_of(pub, "publications", OPTIONS[self.release][0]),
                self.options_of(sub, "subscriptions", OPTIONS[self.release][1]),
            ),
            OPTIONS[self.release],
            "every option has kept its value",
        )

        def after(statements, query):
            pub.sql(statements, "options")
            sub.catch_up(pub, "options")
            return sub.sql(query, "options")

        owner = "SELECT tableowner FROM pg_tables WHERE tablename = 'mapped'"
        mapped = "CREATE TABLE app.mapped (id int); ALTER TABLE app.mapped OWNER TO theirs"
        self.equal(after(mapped, owner), "ours", "role_map works")
        if self.release == "1.0":
            return
        newcomer = "CREATE ROLE newcomer; ALTER TABLE app.mapped OWNER TO newcomer"
        self.equal(after(newcomer, owner), "newcomer", "missing_roles works")
        keyless = """CREATE TYPE mood AS ENUM ('calm', 'glad'); CREATE TABLE app.keyless (m mood);
                     INSERT INTO app.keyless VALUES ('calm'); UPDATE app.keyless SET m = 'glad'"""
        self.equal(
            after(keyless, "TABLE app.keyless"),
            "glad",
            "ddl_dependencies and auto_replica_identity work",
        )
        self.equal(
            after(
                "ALTER TABLE app.mapped SET SCHEMA public; DROP TABLE app.keyless",
                "SELECT count(*) FROM pg_tables WHERE schemaname = 'ddl_sync_retired'",
            ),
            "2",
            "on_leave and on_drop work",
        )
        self.equal(
            (sub.sql(ACCEPTED, "options"), sub.sql(DIFF, "options")),
            (self.accepted, ""),
            "accepted drift is still accepted",
        )
        sub.sql("SELECT ddl_sync.unaccept_drift('sub', 'index app.own')", "options")
        self.equal(sub.sql(DIFF, "options"), "index app.own", "until it is taken back")
        sub.sql("ALTER TABLE app.parent ALTER n TYPE bigint", "options")
        pub.sql("ALTER TABLE app.parent ALTER n SET DEFAULT 1", "options")
        self.matches(sub.next_worker_error("SET DEFAULT 1"), "bigint", "on_drift works")

    def check_migration_from_1_0(self):
        self.equal(
            self.sub.sql("SELECT count(*) FROM pg_subscription WHERE subconninfo ~ 'timeout'"),
            "0",
            "subscriptions have lost the long wal_sender_timeout of that release",
        )
        self.equal(
            self.pub.sql("""SELECT tgrelid::regclass FROM pg_trigger
                            WHERE tgfoid = 'ddl_sync.truncate_trigger'::regproc"""),
            "app.parent",
            "a referenced table has gained the trigger on TRUNCATE",
        )

    def check_closed_database(self):
        pub, sub = self.pub, self.sub
        # READ WRITE gets past the database's default, so it is ddl_sync that must refuse this.
        write = "BEGIN READ WRITE; INSERT INTO app.parent VALUES (9); COMMIT"
        self.matches(pub.error_of(write, "moved"), "read-only", "a closed database stays closed")
        triggers = "SELECT count(*) > 0 FROM pg_trigger WHERE tgname ~ '^ddl_sync_fence'"
        had_triggers = pub.sql(triggers, "moved")
        pub.sql("""CREATE ROLE own_list SUPERUSER LOGIN;
                   ALTER ROLE own_list SET session_preload_libraries = plpgsql""")
        pub.sql(f"SET ddl_sync.write_when_closed = on; {UPDATE}", "moved")
        self.equal((had_triggers, pub.sql(triggers, "moved")), ("t", "f"), "it loses its triggers")
        self.matches(
            pub.error_of(write, "moved user=own_list"),
            "read-only",
            "and a role that only those kept out gets the library",
        )
        pub.sql("DROP ROLE own_list")
        self.matches(pub.error_of(write, "moved"), "read-only", "also after ALTER EXTENSION")
        sub.sql(f"{UPDATE}; CREATE TABLE app.later AS SELECT 1 AS id", "moved")
        pub.catch_up(sub, "moved")
        self.equal(pub.sql("TABLE app.later", "moved"), "1", "it still follows its successor")
        pub.sql("CALL ddl_sync.cutover('sub')", "moved")
        self.equal(
            (pub.error_of(write, "moved"), sub.sql("SELECT closed FROM ddl_sync.fence", "moved")),
            ("", "t"),
            "and a cutover moves the writes back to it",
        )


def test():
    if reason := why_no_releases():
        print(f"1..0 # SKIP the updates were left out: {reason}")
        return 0
    tap = Tap(sum(ASSERTIONS.values()))
    for release in COMMITS:
        with Sandbox(f"update-{release}") as sandbox:
            update = Update(tap, sandbox, release)
            update.set_up()
            update.update_subscriber()
            update.get_ahead_of_subscriber()
            update.update_publisher()
            update.check_options()
            if release == "1.0":
                update.check_migration_from_1_0()
            else:
                update.check_closed_database()
    return tap.status


main(test)
