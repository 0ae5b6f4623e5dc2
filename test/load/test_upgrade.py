#!/usr/bin/env python3
"""An online upgrade: a busy database that keeps migrating moves to an empty server.

The old server is PG_CONFIG's, and the new one SUBSCRIBER_PG_CONFIG's.
"""

from harness import Sandbox, main
from harness.background import Repeat
from harness.tap import Tap

APPLICATION = """
    ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY;
    CREATE SCHEMA app;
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


def write(node):
    node.pgbench("--no-vacuum", "--client=2", "--transactions=50")
    node.sql("INSERT INTO app.tickets DEFAULT VALUES")


def migrate(node, n):
    node.sql(MIGRATION.format(n=n) + (CLEANUP.format(n=n - 3) if n >= 3 else ""))


def test():
    with Sandbox("upgrade") as sandbox:
        old, new = sandbox.node("pub"), sandbox.node("sub")
        major = "SELECT current_setting('server_version_num')::int / 10000"
        if int(new.sql(major)) < int(old.sql(major)):
            print("1..0 # SKIP the new server's pg_dump cannot read a later major")
            return 0
        tap = Tap(5)
        old.pgbench("--initialize", "--foreign-keys")
        old.sql(APPLICATION)

        def paced_migration(n):
            migrate(old, n)
            writes.wait(1)

        with Repeat(lambda _: write(old)) as writes, Repeat(paced_migration) as migrations:
            migrations.wait(2)
            old.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
            new.subscribe(old, "ddl = 'all', copy_schema = true")
            new.wait_for(
                "SELECT srsubstate = 'r' FROM pg_subscription_rel "
                "WHERE srrelid = 'pgbench_accounts'::regclass"
            )
            migrations.wait(5)

        def rows(function):
            return new.sql(f"SELECT * FROM ddl_sync.{function}('sub')").splitlines()

        new.catch_up(old)
        tap.ok(
            any("ticket_numbers" in row for row in rows("preflight")),
            "preflight reports a sequence that is behind",
        )
        old.sql("SELECT ddl_sync.sync_sequences('pub')")
        new.catch_up(old)
        tap.empty(rows("diff"), "diff is empty once writes have stopped")
        tap.empty(rows("preflight"), "preflight is empty once the sequences are sent")
        tap.empty(old.differences(new), "same schema and rows")

        new.sql("DROP SUBSCRIPTION sub")
        old.stop()
        count = "SELECT (SELECT count(*) FROM pgbench_history) + (SELECT count(*) FROM app.tickets)"
        before = int(new.sql(count))
        write(new)
        tap.equal(
            int(new.sql(count)), before + 101, "the new server takes writes with no key collision"
        )
    return tap.status


main(test)
