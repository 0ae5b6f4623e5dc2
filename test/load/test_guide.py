#!/usr/bin/env python3
"""The commands of the guide's upgrade, run as they stand, with an application behind PgBouncer."""

import contextlib
import itertools
import os
import re
import shutil
import subprocess

from harness import TOP, Failure, Sandbox, main, wait_until
from harness.background import Repeat
from harness.system import make_server_directory, run, server_account
from harness.tap import Tap

APPLICATION_DATABASES = ("billing", "shop")
BOUNCER_SETTINGS = """
[pgbouncer]
unix_socket_dir = {0}
listen_port = 5432
auth_type = trust
auth_file = {0}/users
admin_users = postgres
pool_mode = transaction
logfile = {0}/log
"""


class Guide:
    """The blocks under each heading of the how-to, with the names of the test's servers."""

    def __init__(self, old, new, bouncer):
        self.nodes = {"old": old, "new": new}
        self.bouncer = bouncer
        text = (TOP / "docs/guide.md").read_text()
        how_to = re.search(r"^## Upgrade.*?(?=^## )", text, re.M | re.S)[0]
        self.blocks = {
            section.partition("\n")[0]: re.findall(r"```\w+\n(.*?)```", section, re.S)
            for section in how_to.split("\n### ")
        }
        self.unused = set(itertools.chain(*self.blocks.values()))

    def text(self, heading, number, quote=lambda words: words):
        block = self.blocks[heading][number]
        self.unused.discard(block)
        for name, node in zip(("primary", "successor"), self.nodes.values(), strict=True):
            block = block.replace(f"host={name}", quote(f"host={node.directory} user=postgres"))
        return block.replace("/etc/pgbouncer", str(self.bouncer))

    def run(self, heading, first=0, last=None):
        """Run blocks where their first lines say, and return the rows of the last."""
        for number in range(len(self.blocks[heading]))[first:last]:
            place = self.blocks[heading][number].partition("\n")[0]
            block = self.text(heading, number)
            if place == "# on PgBouncer's machine":
                script = self.text(heading, number, lambda words: words.replace("/", r"\/"))
                rows = run("sh", "-ec", script, **server_account())
            elif place == "-- in PgBouncer's console":
                rows = self.through_bouncer("pgbouncer", "postgres", block.partition("\n")[2])
            else:
                found = re.fullmatch(r"-- on the (\w+) server(, in .*?(\w+))?", place)
                databases = [found[3] or "postgres"]
                if found[2] == ", in each database":
                    databases = ["postgres", *APPLICATION_DATABASES]
                rows = "".join(self.nodes[found[1]].sql(block, name) for name in databases)
        return rows

    def through_bouncer(self, database, user, sql):
        conninfo = f"host={self.bouncer} user={user} dbname={database}"
        psql = self.nodes["old"].psql_command()
        return run(*psql, "-v", "VERBOSITY=sqlstate", "-d", conninfo, input=sql)


@contextlib.contextmanager
def pgbouncer(program, guide):
    """PgBouncer with the guide's list of databases, on a Unix socket only."""
    ini = guide.bouncer / "pgbouncer.ini"
    ini.write_text(guide.text("Cut over", 0) + BOUNCER_SETTINGS.format(guide.bouncer))
    (guide.bouncer / "users").write_text('"postgres" ""\n"app" ""\n')
    with subprocess.Popen([program, "--quiet", ini], **server_account()) as process:
        try:
            wait_until((guide.bouncer / ".s.PGSQL.5432").exists, "PgBouncer to listen")
            yield
        finally:
            process.kill()


class Application:
    """Writes to its databases in turn, and keeps what was acknowledged and what it was told."""

    def __init__(self, guide):
        self.guide = guide
        self.orders = {database: [] for database in APPLICATION_DATABASES}
        self.errors = set()

    def write(self, _):
        for database, orders in self.orders.items():
            try:
                sql = "INSERT INTO orders DEFAULT VALUES RETURNING id"
                orders.append(self.guide.through_bouncer(database, "app", sql))
            except Failure as error:
                self.errors.add(str(error).split()[-1])

    def is_stored_on(self, node):
        query = "SELECT id FROM orders ORDER BY id"
        return all(node.sql(query, name).split() == ids for name, ids in self.orders.items())

    @contextlib.contextmanager
    def running(self):
        self.errors.clear()
        with Repeat(self.write) as writes:
            writes.wait(2)
            yield writes
            writes.wait(3)


def test():
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        print("1..0 # SKIP PgBouncer is not installed")
        return 0
    with Sandbox("guide") as sandbox:
        old, new = (sandbox.node(name, extension=False) for name in ("pub", "sub"))
        major = "SELECT current_setting('server_version_num')::int / 10000"
        if not 15 <= int(old.sql(major)) <= int(new.sql(major)):
            print("1..0 # SKIP this is no upgrade, or one with no way back")
            return 0
        tap = Tap(10)
        old.sql("CREATE ROLE app LOGIN")
        for database in APPLICATION_DATABASES:
            old.sql(f"CREATE DATABASE {database} OWNER app")
            old.sql("SET ROLE app; CREATE TABLE orders (id serial PRIMARY KEY)", database)
        old.sql("SELECT pg_create_logical_replication_slot('search_feed', 'pgoutput')", "shop")
        guide = Guide(old, new, make_server_directory(sandbox.directory / "pgbouncer"))
        application = Application(guide)

        with pgbouncer(program, guide):
            with application.running():
                guide.run("Copy the cluster")
                old.sql("ALTER TABLE orders ADD note text", "shop")
                error = new.error_of(guide.text("Rehearse", 0))
                tap.ok(
                    re.search("ERROR.*search_feed", error, re.S),
                    "a rehearsal finds the slot",
                    error,
                )
                found = guide.run("Rehearse", 1, 2)
                tap.ok("search_feed" in found and "\n" not in found, "as does preflight", found)
                guide.run("Rehearse", 2)
                guide.run("Rehearse", 0, 1)
                guide.run("Cut over", 1)
            tap.equal(application.errors, set(), "with PAUSE the application sees no error")
            tap.ok(application.is_stored_on(new), "the new server has all that was acknowledged")

            with application.running() as writes:
                guide.run("Go back", 0, 1)
                writes.wait(2)
                guide.run("Go back", 1)
            tap.equal(application.errors, {"25006"}, "without PAUSE its writes are refused")
            tap.ok(application.is_stored_on(old), "the old server has all that was acknowledged")

            with application.running():
                guide.run("Rehearse", 2)
                guide.run("Cut over", 1)
                guide.run("Retire the old server")
                old.stop()
            tap.equal(application.errors, set(), "it moves again, and needs the old server no more")
            tap.ok(application.is_stored_on(new), "the new server has every row")
        tap.equal(new.sql("SELECT count(*) FROM pg_replication_slots"), "0", "no slot is left")
        tap.empty(sorted(guide.unused), "every block has been run")
    return tap.status


main(test)
