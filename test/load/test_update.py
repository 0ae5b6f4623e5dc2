#!/usr/bin/env python3
"""Running nodes are updated from release 1.0, one at a time and with a backlog in the WAL.

The subscriber "sub_old" stays at 1.0 throughout, so both mixed pairs occur.
"""

import shutil
import tempfile
from pathlib import Path

from harness import BUILD, TOP, Failure, Sandbox, main
from harness.system import run
from harness.tap import Tap

RELEASE = "6b20c6ac813c9fa822c706735822e238bd7ac63f"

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
VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'ddl_sync'"


def released_source():
    """The folder with the release's source, or None if git does not have it."""
    try:
        run("git", "cat-file", "-e", f"{RELEASE}^{{commit}}", cwd=TOP)
    except Failure:
        return None
    source = BUILD / f"release-{RELEASE[:7]}"
    if not source.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILD) as draft:
            archive = Path(draft, "release.tar")
            run("git", "archive", "--prefix=source/", f"--output={archive}", RELEASE, cwd=TOP)
            shutil.unpack_archive(archive, draft)
            Path(draft, "source").rename(source)
    return source


def test():
    source = released_source()
    if source is None:
        print("1..0 # SKIP the update from 1.0 was left out: git does not have that commit here")
        return 0
    tap = Tap(13)
    with Sandbox("update") as sandbox:
        pub, sub, old = (sandbox.node(name, source=source) for name in ("pub", "sub", "sub_old"))
        pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
        sub.subscribe(pub, "ddl = 'all', role_map = '{\"theirs\": \"ours\"}'")
        old.subscribe(pub, "ddl = 'all', slot_name = sub_old")
        numbers = iter(range(100))

        def migrate():
            pub.sql(MIGRATION.format(n=next(numbers)))

        def converges(node, description):
            node.catch_up(pub)
            tap.empty(pub.differences(node), description)

        def stored():
            return sub.sql("""SELECT subscription, ddl, role_map FROM ddl_sync.subscriptions;
                              SELECT outcome, lsn, statement FROM ddl_sync.history ORDER BY 2, 3""")

        migrate()
        converges(sub, "two nodes of 1.0 converge")
        before = stored()
        sub.sql("ALTER SUBSCRIPTION sub DISABLE")
        sub.wait_for("SELECT count(pid) = 0 FROM pg_stat_subscription")
        migrate()
        sandbox.install_this_tree(sub)
        tap.equal(stored(), before, "the new library reads the options and history of 1.0")
        sub.sql("ALTER SUBSCRIPTION sub ENABLE")
        converges(sub, "under the script of 1.0, it replays a backlog")
        tap.equal(
            sub.sql("SELECT error FROM ddl_sync.status; SELECT * FROM ddl_sync.diff('sub')"),
            "",
            "and status and diff find nothing wrong",
        )
        before = stored()
        sub.sql("ALTER EXTENSION ddl_sync UPDATE")
        tap.equal(stored(), before, "the update keeps the options and the history")
        migrate()
        converges(sub, "an updated subscriber follows a publisher of 1.0")

        sub.sql("ALTER SUBSCRIPTION sub DISABLE")
        migrate()
        sandbox.install_this_tree(pub)
        migrate()
        pub.sql("ALTER EXTENSION ddl_sync UPDATE")
        migrate()
        sub.sql("ALTER SUBSCRIPTION sub ENABLE")
        converges(sub, "a backlog that spans the publisher's update arrives")
        converges(old, "a subscriber of 1.0 follows an updated publisher")
        tap.equal(
            [node.sql(VERSION) for node in (pub, sub, old)],
            ["1.1", "1.1", "1.0"],
            "the publisher's update is not replicated",
        )
        value = "SELECT last_value FROM s5.t_id_seq"
        tap.equal([sub.sql(value), old.sql(value)], ["10", "10"], "both get the sequences' values")
        for node in (sub, old):
            tap.equal(
                node.sql("SELECT * FROM ddl_sync.diff('sub')"), "", f"diff is empty on {node.name}"
            )

        old.sql("ALTER SUBSCRIPTION sub DISABLE")
        old.sql("ALTER TABLE ddl_sync.pg_publication_sync DISABLE TRIGGER ALL")
        sandbox.install_this_tree(old)
        old.sql("ALTER EXTENSION ddl_sync UPDATE; ALTER SUBSCRIPTION sub ENABLE")
        migrate()
        converges(old, "the update mends a queue whose triggers were switched off under 1.0")
    return tap.status


main(test)
