#!/usr/bin/env python3
"""Transactions that overlap on shared objects leave both nodes the same.

Four connections share schemas, types, functions, partitions and a publication.  One of them at a
time, chosen at random, runs its next statement, so transactions stay open across each other's
statements.  Tables are copied again and the nodes crash in between.

Half of the seeds also have mishaps: an option that is off for a while, a publication that is made
again, a lost slot, a subscriber that goes back to a backup, and row filters that change.  The nodes
must then be equal, or the subscription must have stopped, and one repair must make them so.  Of the
other seeds, half have a synchronous subscriber, so a replay that waits for a commit hangs them.

SEEDS (such as 7 or 1-200) fixes the statements, and their order as far as none waits for a lock.
STEPS is the number of statements.  What ran is kept beside the servers' logs.
"""

import contextlib
import os
import random
import re
import time
from collections import Counter

import shared_workload
import workload

from harness import Failure, Sandbox, main, seeds
from harness.node import TIMEOUT
from harness.sandbox import root_copy_settings
from harness.session import Session
from harness.tap import Tap

CONNECTIONS = 4
STEPS = int(os.environ.get("STEPS") or 290)

MISHAP_STEPS = 25

# A statement that takes longer is taken to wait for a lock, and the next one is started.
PATIENCE = 0.02

PUBLISHER = {
    "deadlock_timeout": "100ms",
    "lock_timeout": "1min",
}

OWNERS_PRIVILEGES = " {postgres=arwdDxt/postgres}"
FINISH_DETACHING = """
    SELECT format('ALTER TABLE %s DETACH PARTITION %s FINALIZE',
                  inhparent::regclass, inhrelid::regclass)
    FROM pg_inherits WHERE inhdetachpending \\gexec"""

# PostgreSQL drops a copy's slot before it commits the copy's end, and a crash can fall in between.
FOLLOW_HINT_FOR_LOST_SLOT = """
    SELECT substring(hint FROM '^Run (.*)[.]$') FROM ddl_sync.status
    WHERE error LIKE '%has lost its slot%' \\gexec
    SELECT count(*) = 0 FROM pg_subscription_rel WHERE srsubstate = 'f'"""

HAS_SETTLED = """
    SELECT ddl_sync.wait('sub', '0.2 s') OR state = 'failed' FROM ddl_sync.status"""

# A repair drops nothing, so the subscriber may have more than the publisher, and in another order.
LEFT_BY_REPAIR = """
    SELECT format('%s: %s', object, publisher) FROM ddl_sync.diff('sub')
    WHERE publisher IS NOT NULL AND object !~ '^column order';
    SELECT v::text FROM ddl_sync.verify('sub') v"""


class Run:
    """One seed, in a database of its own on both nodes."""

    def __init__(self, pub, sub, seed):
        self.pub, self.sub = pub, sub
        self.database = f"seed{seed}"
        self.random = random.Random(seed)
        self.all_tables = seed % 3 != 0
        self.streams = seed % 2 == 0
        self.has_mishaps = seed % 4 >= 2
        self.is_synchronous = seed % 8 in (1, 4)
        self.has_gap = False
        self.undo = None
        self.form, self.ddl = ("FOR ALL TABLES", "all") if self.all_tables else ("", "table, index")
        self.scripts = [
            iter(shared_workload.Generator(seed, number, self.all_tables))
            for number in range(CONNECTIONS)
        ]
        self.sessions = []
        self.running = {}
        self.started_at = 0.0
        self.interrupted_indexes = set()
        self.transcript = []
        self.done = Counter()

    def prepare(self):
        objects = "".join(map(shared_workload.objects, shared_workload.schemas()))
        tables = "".join(map(shared_workload.tables, shared_workload.schemas()))
        form, ddl = self.form, self.ddl
        for node in (self.pub, self.sub):
            node.sql(f"CREATE DATABASE {self.database}")
            node.sql(f"CREATE EXTENSION ddl_sync; {objects}", self.database)
        if self.streams:
            for name, value in workload.STREAMING.items():
                self.pub.sql(f"ALTER DATABASE {self.database} SET {name} = '{value}'")
        self.pub.sql(f"CREATE PUBLICATION pub {form} WITH (ddl = '{ddl}')", self.database)
        self.sub.sql(
            f"""CREATE SUBSCRIPTION sub CONNECTION '{self.pub.conninfo} dbname={self.database}'
                PUBLICATION pub
                WITH (ddl = '{ddl}', slot_name = {self.database}, on_leave = retire)""",
            self.database,
        )
        self.name_standby("sub" if self.is_synchronous else "")
        self.pub.sql(tables, self.database)

    def name_standby(self, name):
        self.pub.sql(
            f"ALTER SYSTEM SET synchronous_standby_names = '{name}'; SELECT pg_reload_conf()"
        )

    def connect(self):
        self.sessions = [Session(self.pub, self.database) for _ in range(CONNECTIONS)]
        for session in self.sessions:
            # No subtransactions in what is streamed: see workload.STREAMING.
            session.run(f"\\set ON_ERROR_ROLLBACK {'off' if self.streams else 'on'}")

    def disconnect(self):
        while self.sessions:
            self.sessions.pop().close()
        while self.running:
            self.note_interrupted(self.running.popitem()[1])

    def note_interrupted(self, statement):
        """What an interrupted concurrent build or drop leaves is the publisher's alone."""
        self.interrupted_indexes.update(re.findall(r"\bic\d\b", statement))

    def collect(self, number, seconds):
        printed = self.sessions[number].poll(seconds)
        if printed is not None:
            statement = self.running.pop(number)
            if re.search("deadlock|concurrent transaction|lock timeout", printed):
                self.note_interrupted(statement)
            self.transcript += [f"    -- {number}: {line}" for line in printed.splitlines()]
            self.done.update(printed.splitlines())
        elif time.monotonic() > self.started_at + 2 * TIMEOUT:
            raise Failure(f"{self.database} hangs in {self.running}")

    def step(self):
        """Start the next statement of a connection that is not waiting."""
        for number in sorted(self.running):
            self.collect(number, 0)
        while len(self.running) == CONNECTIONS:
            for number in sorted(self.running):
                self.collect(number, PATIENCE)
        number = self.random.choice(sorted(set(range(CONNECTIONS)) - self.running.keys()))
        self.start(number, next(self.scripts[number]))

    def start(self, number, statement):
        self.transcript.append(f"/* {number} */ {statement}")
        self.started_at = time.monotonic()
        self.sessions[number].send(statement)
        self.running[number] = statement
        self.collect(number, PATIENCE)

    def commit_all(self):
        open_sessions = set(range(CONNECTIONS))
        while open_sessions or self.running:
            for number in sorted(self.running):
                self.collect(number, PATIENCE)
            for number in sorted(open_sessions - self.running.keys()):
                open_sessions.remove(number)
                self.start(number, "COMMIT;")

    def copy_a_table_again(self):
        """The table may be gone, or be locked by a replay."""
        self.transcript.append("-- resync")
        with contextlib.suppress(Failure):
            self.sub.sql(
                f"""SELECT ddl_sync.resync('sub', srrelid) FROM (
                        SELECT srrelid FROM pg_subscription_rel
                        WHERE srrelid::regclass::text LIKE 's%'
                        ORDER BY hashint8(srrelid::bigint + {self.random.randrange(1000)})
                        LIMIT 1) chosen""",
                self.database,
            )

    def crash(self):
        node = self.random.choice([self.pub, self.sub])
        self.transcript.append(f"-- {node.name} crashes")
        node.restart("immediate")
        if node is self.pub:
            self.disconnect()
            self.connect()

    def option(self, node, ddl):
        what = "PUBLICATION pub" if node is self.pub else "SUBSCRIPTION sub"
        node.sql(f"ALTER {what} SET (ddl = '{ddl}')", self.database)

    def drop_slot(self):
        self.sub.sql("ALTER SUBSCRIPTION sub DISABLE", self.database)
        self.pub.wait_for("SELECT count(*) = 0 FROM pg_replication_slots WHERE active")
        self.pub.sql(f"SELECT pg_drop_replication_slot('{self.database}')")

    def copy_subscriber(self, script):
        self.sub.stop()
        self.sub.as_owner("sh", "-c", script)
        self.sub.start()

    def begin_mishap(self):
        """Begin a stretch of the stream that the subscriber misses."""
        publish = f"CREATE PUBLICATION pub {self.form} WITH (ddl = '{self.ddl}')"
        mishaps = {
            "the publication's option is off": (
                lambda: self.option(self.pub, "none"),
                lambda: self.option(self.pub, self.ddl),
            ),
            "the subscription's option is off": (
                lambda: self.option(self.sub, "none"),
                lambda: self.option(self.sub, self.ddl),
            ),
            "the publication is gone": (
                lambda: self.pub.sql("DROP PUBLICATION pub", self.database),
                lambda: self.pub.sql(publish, self.database),
            ),
            "the slot is lost": (
                self.drop_slot,
                lambda: self.sub.sql("ALTER SUBSCRIPTION sub ENABLE", self.database),
            ),
            "a backup is restored": (
                lambda: self.copy_subscriber("cp -a data backup"),
                lambda: self.copy_subscriber("rm -r data && mv backup data"),
            ),
        }
        name = self.random.choice(sorted(mishaps))
        self.transcript.append(f"-- from here on, {name}")
        self.commit_all()
        begin, self.undo = mishaps[name]
        begin()

    def end_mishap(self):
        self.commit_all()
        self.transcript.append("-- up to here")
        self.undo()
        self.has_gap = True

    def repair(self):
        """Repair the subscription if it has stopped, and return whether."""
        self.pub.sql("CREATE TABLE marker (); ALTER TABLE marker ADD v int", self.database)
        if not self.all_tables:
            self.pub.sql("ALTER PUBLICATION pub ADD TABLE marker", self.database)
        self.sub.wait_for(HAS_SETTLED, self.database)
        if self.sub.sql("SELECT state FROM ddl_sync.status", self.database) != "failed":
            return False
        self.transcript.append("-- repair")
        self.sub.sql("CALL ddl_sync.repair('sub')", self.database)
        return True

    def load(self):
        """Run the statements, and return the first differences that show."""
        crash_at = self.random.randrange(STEPS)
        mishap_at = self.random.randrange(STEPS - MISHAP_STEPS) if self.has_mishaps else STEPS
        self.connect()
        try:
            for number in range(STEPS):
                self.step()
                if number == mishap_at:
                    self.begin_mishap()
                elif number == mishap_at + MISHAP_STEPS:
                    self.end_mishap()
                elif number == crash_at:
                    self.crash()
                elif number % 50 == 25:
                    self.copy_a_table_again()
                # A later statement may well drop or overwrite what differs.
                if self.all_tables and number % 100 == 99 and number < mishap_at:
                    self.commit_all()
                    if differences := self.differences():
                        return differences
            self.commit_all()
        finally:
            self.disconnect()
        if not self.all_tables:
            schemas = ", ".join(shared_workload.schemas())
            self.pub.sql(f"ALTER PUBLICATION pub SET TABLES IN SCHEMA {schemas}", self.database)
        return self.differences()

    def differences(self):
        self.pub.sql(FINISH_DETACHING, self.database)
        try:
            is_repaired = self.has_gap and self.repair()
            self.sub.wait_for(FOLLOW_HINT_FOR_LOST_SLOT, self.database)
            self.sub.catch_up(self.pub, self.database)
            self.sub.sql("DROP SCHEMA IF EXISTS ddl_sync_retired CASCADE", self.database)
            if is_repaired:
                return self.sub.sql(LEFT_BY_REPAIR, self.database).splitlines()
            lines = self.pub.differences(self.sub, self.database)
        except Failure as error:
            return str(error).splitlines()
        # A table that joins with its owner's privileges alone gets no list of them.
        facts = [line.split(": ", 1)[1].replace(OWNERS_PRIVILEGES, "") for line in lines]
        return [
            line
            for line, fact in zip(lines, facts, strict=True)
            if facts.count(fact) == 1 and not any(name in line for name in self.interrupted_indexes)
        ]

    def clean_up(self):
        self.name_standby("")
        self.sub.sql("DROP SUBSCRIPTION sub", self.database)
        self.pub.wait_for("SELECT count(*) = 0 FROM pg_replication_slots WHERE active")
        for node in (self.pub, self.sub):
            node.sql(f"DROP DATABASE {self.database} WITH (FORCE)")


def test():
    chosen = seeds("1-3")
    tap = Tap(2 * len(chosen))
    with Sandbox(f"overlap-{chosen[0]}") as sandbox:
        pub, sub = sandbox.node("pub", PUBLISHER | root_copy_settings("pub")), sandbox.node("sub")
        for node in (pub, sub):
            node.sql("CREATE ROLE app; CREATE ROLE report")
        sandbox.logs.mkdir(parents=True, exist_ok=True)
        for seed in chosen:
            run = Run(pub, sub, seed)
            run.prepare()
            differences = run.load()
            (sandbox.logs / f"seed-{seed}.sql").write_text("\n".join(run.transcript) + "\n")
            tap.ok(
                all(run.done[tag] for tag in ("ALTER TABLE", "INSERT 0 2", "COMMIT")),
                f"seed {seed}: the publisher accepted DDL and DML",
            )
            tap.empty(differences, f"seed {seed}: same schema and rows")
            run.clean_up()
    return tap.status


main(test)
