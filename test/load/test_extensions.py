#!/usr/bin/env python3
"""PostGIS, pg_repack and pg_cron, from the first copy to a cutover, with no setting of ours."""

import os

from harness import Sandbox, main
from harness.background import Repeat
from harness.sandbox import pg_config_for
from harness.system import run
from harness.tap import Tap

NEEDED = ("postgis", "pg_repack", "pg_cron")
SETTINGS = {"shared_preload_libraries": "pg_cron", "cron.use_background_workers": "on"}
JOBS = "SELECT jobname, active FROM cron.job ORDER BY 1"


def is_installed(node, extension):
    shared = run(pg_config_for(node), "--sharedir")
    return os.path.exists(f"{shared}/extension/{extension}.control")


def test():
    if not all(is_installed(node, extension) for node in ("pub", "sub") for extension in NEEDED):
        print(f"1..0 # SKIP both servers need {', '.join(NEEDED)}")
        return 0
    with Sandbox("extensions") as sandbox:
        old, new = sandbox.node("pub", SETTINGS), sandbox.node("sub", SETTINGS)
        tap = Tap(7)

        def differing():
            new.catch_up(old)
            return new.sql("SELECT * FROM ddl_sync.verify('sub')").splitlines()

        old.sql("""
            CREATE EXTENSION postgis; CREATE EXTENSION pg_repack; CREATE EXTENSION pg_cron;
            INSERT INTO spatial_ref_sys (srid, srtext) VALUES (990000, 'our own');
            SELECT cron.schedule('copied', '0 0 30 2 *', 'SELECT 1');
            CREATE TABLE t (id int PRIMARY KEY, v int);
            INSERT INTO t SELECT generate_series(1, 20000), 0;
            CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')""")
        new.subscribe(old, "ddl = 'all', copy_schema")
        tap.empty(differing(), "spatial_ref_sys is copied, with a row of our own")

        old.sql("""CREATE EXTENSION postgis_topology;
                   SELECT cron.alter_job(cron.schedule('off', '0 0 30 2 *', 'SELECT 2'),
                                         active => false)""")
        new.catch_up(old)
        tap.equal(
            new.sql("SHOW search_path"),
            '"$user", public, topology',
            "postgis_topology adds its schema to the subscriber's search path",
        )

        with Repeat(lambda n: old.sql(f"UPDATE t SET v = v + 1 WHERE id = {n + 1}")) as writes:
            writes.wait(1)
            old.as_owner(old.installation.original_bindir / "pg_repack", "--table=t")
        tap.empty(differing(), "pg_repack finishes under writes, and the subscriber goes on")

        tap.equal(new.sql(JOBS), "", "the subscriber has no jobs")
        new.sql("SELECT cron.schedule('copied', '0 0 30 2 *', 'SELECT 3')")
        errors = "FROM ddl_sync.preflight('sub') WHERE severity = 'error'"
        tap.equal(new.sql(f"SELECT problem {errors}"), "own job", "a job in the way is an error")
        new.sql(new.sql(f"SELECT fix {errors}"))
        new.sql("CALL ddl_sync.cutover('sub')")
        tap.equal(
            [old.sql(JOBS), new.sql(JOBS)],
            ["copied|f\noff|f", "copied|t\noff|f"],
            "a cutover moves them",
        )
        old.sql("SELECT ddl_sync.reopen()")
        tap.equal(old.sql(JOBS), "copied|t\noff|f", "reopening switches on those that were on")
    return tap.status


main(test)
