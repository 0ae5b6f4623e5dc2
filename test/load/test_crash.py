#!/usr/bin/env python3
"""Under random load, 20 unclean stops neither lose a statement nor apply one twice."""

import contextlib
import os
import random
import signal

import workload

from harness import Failure, Sandbox, main, wait_until
from harness.background import Repeat
from harness.tap import Tap

CONNECTIONS = 2
STOPS = 20
SEED = int(os.environ.get("SEED") or 1)

# No row change is streamed for the rewrite, so the subscriber's tally is the number of times that
# it ran the ALTER TABLE.  The ticks are the number of times that the publisher committed it.
TICK = """
    BEGIN;
    ALTER TABLE tally ALTER n TYPE bigint USING n + 1;
    INSERT INTO ticks DEFAULT VALUES;
    COMMIT;
"""


def query_or_none(node, query):
    """The node may be recovering."""
    with contextlib.suppress(Failure):
        return node.sql(query)
    return None


def kill_apply_worker(sub):
    """The postmaster answers by restarting all its processes."""

    def killed():
        pid = query_or_none(sub, "SELECT min(pid) FROM pg_stat_subscription WHERE relid IS NULL")
        with contextlib.suppress(ProcessLookupError):
            if pid:
                os.kill(int(pid), signal.SIGKILL)
                return True
        return False

    def recoveries():
        return sub.log.read_text(errors="replace").count("ready to accept connections")

    before = recoveries()
    wait_until(killed, "an apply worker to kill")
    wait_until(lambda: recoveries() > before, "the subscriber to recover")


def test():
    tap = Tap(4)
    with Sandbox("crash") as sandbox:
        pub, sub = sandbox.node("pub", workload.SETTINGS), sandbox.node("sub")
        # A crash aborts transactions of every kind, which 18 cannot stream: see STREAMING.
        if int(pub.sql("SHOW server_version_num")) < 180000:
            pub.configure(workload.STREAMING)
            pub.restart()
        workload.prepare(pub, sub, CONNECTIONS)
        pub.sql("""
            CREATE TABLE tally (id int PRIMARY KEY, n bigint);
            INSERT INTO tally VALUES (1, 0);
            CREATE TABLE ticks (id uuid PRIMARY KEY DEFAULT gen_random_uuid());
            -- A statement with a part, which the random load may or may not get to.
            CREATE TABLE doomed (id int PRIMARY KEY);
            CREATE VIEW dependent AS TABLE doomed;
            DROP TABLE doomed CASCADE""")
        sub.catch_up(pub)

        def load(connection):
            generator = workload.Generator(SEED, connection)

            def step(_):
                wait_until(lambda: query_or_none(pub, TICK) is not None, "the publisher to be up")
                workload.execute(pub, generator.script(10))

            return Repeat(step)

        chance = random.Random(SEED)
        stops = [
            lambda: pub.restart("immediate"),
            lambda: sub.restart("immediate"),
            lambda: kill_apply_worker(sub),
        ]
        with contextlib.ExitStack() as stack:
            for connection in range(CONNECTIONS):
                stack.enter_context(load(connection))
            for number in range(STOPS):
                # Replay is under way whenever a stop comes.
                goal = int(sub.sql("SELECT count(*) FROM ticks")) + chance.randint(1, 4)
                sub.wait_for(f"SELECT count(*) >= {goal} FROM ticks")
                stops[number % len(stops)]()

        sub.catch_up(pub)
        logs = "".join(node.log.read_text(errors="replace") for node in (pub, sub))
        tap.equal(logs.count("automatic recovery in progress"), STOPS, "each stop was unclean")
        tap.equal(
            sub.sql("SELECT n FROM tally"),
            pub.sql("SELECT count(*) FROM ticks"),
            "a statement that is not idempotent ran once for each commit",
        )
        statements = "SELECT count(*), sum(hashtext({})) FROM ddl_sync.{} WHERE message_type = 'Q'"
        # A part is for subscribers that filter out its statement, and this one takes them all.
        whole = " AND message_extra->'part_of' IS NULL"
        tap.equal(
            sub.sql(statements.format("statement", "history") + " AND outcome = 'applied'"),
            pub.sql(statements.format("message_data", "pg_publication_sync") + whole),
            "the history holds each queued statement once",
        )
        tap.empty(pub.differences(sub), "same schema and rows")
    return tap.status


main(test)
