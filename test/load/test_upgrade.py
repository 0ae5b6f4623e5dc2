#!/usr/bin/env python3
"""An online upgrade: a busy database that keeps migrating moves to an empty server, and back.

The application has both servers in its connection string, and never stops.  Before the cutover
that succeeds, one is cut short by a crash of each server.  PostgreSQL 14 has no way back.

The old server is PG_CONFIG's, and the new one SUBSCRIBER_PG_CONFIG's.
"""

import re
import subprocess

from harness import Failure, Sandbox, main
from harness.background import Repeat
from harness.node import TIMEOUT, wait_until
from harness.tap import Tap

APPLICATION = """
    ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY;
    CREATE SCHEMA app;
    CREATE UNLOGGED TABLE app.visits (id serial PRIMARY KEY);
    CREATE TYPE app.state AS ENUM ('new');
    CREATE SEQUENCE app.ticket_numbers;
    CREATE TABLE app.tickets (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
                              number bigint UNIQUE DEFAULT nextval('app.ticket_numbers'),
                              state app.state NOT NULL DEFAULT 'new');
    CREATE VIEW app.new_tickets AS SELECT id FROM app.tickets WHERE state = 'new';
"""

# Each of these fails, or changes the rows, if it is applied twice or not at all.
MIGRATION = """
    CREATE TABLE app.feature_{n} (id serial PRIMARY KEY, amount int);
    INSERT INTO app.feature_{n} (amount) SELECT generate_series(1, 10);
    ALTER TABLE app.feature_{n} ALTER amount TYPE bigint USING amount * 100;
    CREATE INDEX ON app.feature_{n} (amount);
    ALTER TABLE pgbench_tellers ADD note_{n} timestamptz DEFAULT now();
    ALTER TYPE app.state ADD VALUE 'state_{n}';
    INSERT INTO app.tickets (state) VALUES ('state_{n}');
"""
CLEANUP = "DROP TABLE app.feature_{n}; ALTER TABLE pgbench_tellers DROP note_{n};"


# What a client may hear while the writes move or a server is down.
TURNED_AWAY = re.compile("read-only|connection to server|terminating connection|server closed")


class Application:
    """Clients of whichever server takes writes.  They count what was acknowledged."""

    def __init__(self, old, new):
        self.bindir = old.installation.bindir
        self.conninfo = (
            f"host={old.directory},{new.directory} user=postgres dbname=postgres "
            "target_session_attrs=read-write"
        )
        self.transfers = self.visits = self.migrations = 0

    def call(self, *command):
        """Return what a client printed, and whether it got through."""
        done = subprocess.run(
            [self.bindir / command[0], *command[1:], self.conninfo], capture_output=True, text=True
        )
        if done.returncode and not TURNED_AWAY.search(done.stderr):
            raise Failure(done.stderr)
        return done.stdout, done.returncode == 0

    def insist(self, sql):
        wait_until(lambda: self.call("psql", "-Xc", sql)[1], "a server that takes writes")

    def write(self, _):
        output, _ = self.call("pgbench", "--no-vacuum", "--client=2", "--transactions=50")
        self.transfers += sum(map(int, re.findall(r"actually processed: (\d+)", output)))
        self.insist("INSERT INTO app.visits DEFAULT VALUES")
        self.visits += 1

    def migrate(self):
        n = self.migrations
        script = MIGRATION.format(n=n) + (CLEANUP.format(n=n - 3) if n >= 3 else "")
        for statement in script.split(";")[:-1]:
            self.insist(statement)
        self.migrations += 1

    def run_during(self, action):
        """Write and migrate before, during and after the action."""

        def paced_migration(_):
            self.migrate()
            writes.wait(1)

        with Repeat(self.write) as writes, Repeat(paced_migration) as migrations:
            migrations.wait(1)
            action()
            migrations.wait(2)

    def acknowledged(self):
        return f"{self.transfers}|{self.visits}|{self.migrations}"


STORED = """SELECT (SELECT count(*) FROM pgbench_history), (SELECT count(*) FROM app.visits),
                   (SELECT count(*) FROM app.tickets)"""
WAITING = "SELECT count(*) > 0 FROM pg_locks WHERE relation = '{}'::regclass AND NOT granted"


def psql_in_background(node, sql):
    pipe = subprocess.PIPE
    psql = subprocess.Popen(node.psql_command(), stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    print(sql, file=psql.stdin, flush=True)
    return psql


def crash_in_the_pause(tap, old, new, victim, call):
    """Hold the cutover in its pause by a lock on a table, with a commit waiting, and crash."""

    def hold(sql):
        psql = psql_in_background(new, f"BEGIN READ WRITE; {sql}; SELECT 1;")
        psql.stdout.readline()
        return psql

    # The call copies the unlogged table, then the sequences, and in the pause the table again.
    lock_table = "LOCK app.visits IN ACCESS SHARE MODE"
    gate = hold(lock_table)
    cutover = psql_in_background(new, call)
    new.wait_for(WAITING.format("app.visits"))
    second_gate = hold("ALTER SEQUENCE app.ticket_numbers CACHE 1")
    gate.communicate()
    new.wait_for(WAITING.format("app.ticket_numbers"))
    holder = hold(lock_table)
    old.sql("INSERT INTO app.visits DEFAULT VALUES")
    second_gate.communicate()
    new.wait_for(WAITING.format("app.visits"))
    count = int(old.sql("SELECT count(*) FROM pgbench_tellers"))
    writer = psql_in_background(old, f"INSERT INTO pgbench_tellers (tid) VALUES ({count + 1});")
    old.wait_for(WAITING.format("pg_db_role_setting"))
    victim.restart("immediate")
    for psql in (holder, cutover, writer):
        psql.communicate()
    tap.ok(cutover.returncode != 0, f"a crash of {victim.name} in the pause fails the cutover")
    tap.equal(
        (writer.returncode == 0, int(old.sql("SELECT count(*) FROM pgbench_tellers"))),
        (True, count + 1) if victim is new else (False, count),
        "the paused commit went through, or was not acknowledged",
    )
    tap.equal(
        [node.sql("SHOW transaction_read_only") for node in (old, new)],
        ["off", "on"],
        "and the old server alone takes writes",
    )


def check_14(tap, old, new):
    """What PostgreSQL 14 can do as a publisher, and what it refuses."""
    old.sql("ALTER PUBLICATION pub SET (ddl = 'all')")
    found = new.sql("""SET default_transaction_read_only = off;
                       ALTER SUBSCRIPTION sub REFRESH PUBLICATION;
                       SELECT * FROM ddl_sync.verify('sub'); SELECT * FROM ddl_sync.diff('sub')""")
    tap.empty(found.splitlines(), "verify and diff are empty")
    subscription = f"SUBSCRIPTION back CONNECTION '{new.conninfo}' PUBLICATION pub"
    for node, sql, what in (
        (old, "CREATE PUBLICATION few FOR TABLE app.tickets WITH (ddl = 'table')", "chosen tables"),
        (old, f"CREATE {subscription} WITH (ddl = 'all')", "to subscribe"),
        (new, f"CALL ddl_sync.cutover('sub', '{new.conninfo}')", "a way back"),
    ):
        error = psql_in_background(node, f"{sql};").communicate()[1]
        tap.ok("PostgreSQL 14" in error, f"14 refuses {what}", error)


def test():
    with Sandbox("upgrade") as sandbox:
        old, new = sandbox.node("pub"), sandbox.node("sub")
        major = "SELECT current_setting('server_version_num')::int / 10000"
        if int(new.sql(major)) < int(old.sql(major)):
            print("1..0 # SKIP an upgrade goes to the same or a later major")
            return 0
        has_way_back = int(old.sql(major)) >= 15
        tap = Tap(13 if has_way_back else 11)
        old.pgbench("--initialize", "--foreign-keys")
        old.sql(APPLICATION)
        application = Application(old, new)
        new.sql("ALTER DATABASE postgres SET default_transaction_read_only = on")

        def subscribe():
            old.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
            new.sql(f"""SET default_transaction_read_only = off;
                        CREATE SUBSCRIPTION sub CONNECTION '{old.conninfo}' PUBLICATION pub
                        WITH (ddl = 'all', copy_schema = true)""")

        def call(node):
            reverse = f"'{node.conninfo}'" if has_way_back else "NULL"
            return f"CALL ddl_sync.cutover('sub', {reverse}, '{TIMEOUT} s');"

        def check(writer, follower):
            tap.equal(
                writer.sql(STORED),
                application.acknowledged(),
                f"{writer.name} has every acknowledged transaction, once",
            )
            follower.catch_up(writer)
            found = follower.sql("""SELECT * FROM ddl_sync.verify('sub');
                                    SELECT * FROM ddl_sync.diff('sub')""")
            tap.empty(found.splitlines(), f"verify and diff are empty on {follower.name}")
            tap.equal(
                follower.sql("SELECT closed FROM ddl_sync.fence"), "t", "which is closed to writes"
            )

        application.run_during(subscribe)
        new.catch_up(old)
        crash_in_the_pause(tap, old, new, old, call(new))
        crash_in_the_pause(tap, old, new, new, call(new))
        old.sql("DELETE FROM app.visits")  # The crashes have spoilt the count.
        application.visits = 0

        if not has_way_back:
            check_14(tap, old, new)
        application.run_during(lambda: new.sql(call(new)))
        if not has_way_back:
            tap.equal(new.sql(STORED), application.acknowledged(), "no transaction is lost")
            return tap.status
        check(new, old)
        application.run_during(lambda: old.sql(call(old)))
        check(old, new)
        tap.equal(
            [node.sql("SELECT count(*) FROM pg_replication_slots") for node in (old, new)],
            ["1", "0"],
            "the one slot left is the one in use",
        )
    return tap.status


main(test)
