#!/usr/bin/env python3
"""Each server fails in each way at each step of cutover() and cutover_all(), out and back.

The servers talk over a network of the test's.  A move with no fault shows which queries the call
sends over it, and a step is the moment before or after one of them.  Clients try to write to both
servers all along.  After the fault the same call must finish the move, with every acknowledged
commit on the server that takes over, and with no time at which both took writes.

FAULTS says which cases run: a number of them that the first of SEEDS picks, "all", or a pattern.
"""

import contextlib
import itertools
import os
import random
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass

from harness import Failure, Sandbox, main, wait_until
from harness.node import TIMEOUT
from harness.tap import Tap
from harness.wire import Client, Network, Refused

DATABASES = {"cutover": ["postgres"], "cutover_all": ["postgres", "shop"]}
DIRECTIONS = ("out", "back")

# The source is the server that takes the writes before the call, which runs on the target.
FAULTS = list(itertools.product(("cancel", "cut off", "kill"), ("source", "target")))

# The timeout of a call that meets a silent server, and what a busy machine may add, in seconds.
SHORT_TIMEOUT = 2
SLACK = 10

# With the server's own default, a crash has time to lose what the cutover has failed to flush.
SETTINGS = {"wal_writer_delay": "200ms"}

SCHEMA = """
    CREATE TABLE orders (id serial PRIMARY KEY, token text NOT NULL);
    CREATE UNLOGGED TABLE cache AS SELECT 1 AS id;
    SELECT lo_from_bytea(4242, 'invoice');
"""

# Few of a server's files change, and copying only those saves much of the test's time.
RESTORE = r"find data -newer saved-at \( -type f -o -empty \) -delete; cp -au saved/. data"

# The queries that mark a step.  A fault at one that only reads is like one at the next of these.
STEP = re.compile(
    r"^(?:COMMIT|FETCH \d+|CREATE \w+|ALTER \w+)|pg_drop_\w+|(?<=ddl_sync\.)(?:fence_(?!limit)\w+"
    r"|reaches_slot|sequence_values|start_\w+|role_facts(?=\(NULL, true))"
)


@dataclass(frozen=True)
class Case:
    procedure: str
    direction: str
    fault: str = ""
    victim: str = ""
    step: str = ""

    def __str__(self):
        what = f"{self.fault} {self.victim} {self.step}" if self.fault else "no fault"
        return f"{self.procedure} {self.direction}: {what}"


class Writer(threading.Thread):
    """A client of one database on one server, which never gives up."""

    tokens = itertools.count()

    def __init__(self, node, database, insists):
        super().__init__(daemon=True)
        self.node, self.database = node, database
        self.insists = insists
        self.commits = []  # the token, when it was sent, and when it was acknowledged
        self.outcome = (0, None)  # when the last answered try began, and whether it committed
        self.errors = set()
        self.done = threading.Event()
        self.start()

    def run(self):
        while not self.done.is_set():
            with (
                contextlib.suppress(OSError),
                contextlib.closing(Client(self.node, self.database)) as client,
            ):
                # Only a new session sees that the database's default has changed.
                while (self.write(client) or self.insists) and not self.done.wait(0.02):
                    pass
            self.done.wait(0.1)

    def write(self, client):
        token, sent = str(next(self.tokens)), time.monotonic()
        mode = "SET TRANSACTION READ WRITE;" if self.insists else ""
        try:
            client.run(f"{mode} INSERT INTO orders (token) VALUES ({token})")
        except Refused as error:
            if error.args[0] != "25006":
                self.errors.add(str(error))
            self.outcome = (sent, False)
            return False
        self.commits.append((token, sent, time.monotonic()))
        self.outcome = (sent, True)
        return True


def take_writes(writers, timeout=TIMEOUT):
    """Whether each writer's next try commits."""
    now = time.monotonic()
    wait_until(lambda: all(w.outcome[0] > now for w in writers), "a write's answer", timeout)
    return {writer.outcome[1] for writer in writers}


class Move:
    """One case, from a state in which the target follows the source."""

    def __init__(self, pair, case):
        self.network, self.case = pair.network, case
        self.source, self.target = pair.nodes if case.direction == "out" else pair.nodes[::-1]
        self.victim = self.source if case.victim == "source" else self.target
        self.databases = DATABASES[case.procedure]
        self.steps = []
        self.struck_at = None
        self._seen = Counter()
        self._lock = threading.Lock()

    def call(self, timeout):
        """Return the call's error, or "" if it succeeds."""
        name = "'ddl_sync_cluster', " if self.case.procedure == "cutover" else ""
        reverse = self.network.conninfo(self.target)
        return self.target.error_of(f"""
            SET application_name = caller; SET statement_timeout = '{TIMEOUT + 60} s';
            CALL ddl_sync.{self.case.procedure}({name}'{reverse}', '{timeout} s')""")

    def watch(self, database, query, is_answered):
        if found := STEP.search(query):
            with self._lock:
                name = f"{'after' if is_answered else 'before'} {found[0]} in {database}"
                self._seen[name] += 1
                self.steps.append(f"{name} ({self._seen[name]})")
                if self.steps[-1] == self.case.step:
                    self.strike()
                    self.struck_at = time.monotonic()

    def strike(self):
        if self.case.fault == "kill":
            self.victim.stop("immediate")
        elif self.case.fault == "cut off":
            self.network.cut_off(self.victim)
        elif self.victim is self.target:
            self.operator.run("""SELECT pg_cancel_backend(pid) FROM pg_stat_activity
                                 WHERE application_name = 'caller'""")
        else:
            # The call's sessions there are between two queries, where only this kind has effect.
            self.operator.run("""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                                 WHERE starts_with(application_name, 'ddl_sync for ')""")

    def first_call(self, at_source):
        """Make the call that meets the fault, check what it leaves, and remove the fault."""
        is_cut = self.case.fault == "cut off"
        self.network.watcher = self.watch

        # A new session would have to wait for the end of the pause.
        with contextlib.closing(Client(self.victim, "postgres")) as self.operator:
            error = self.call(SHORT_TIMEOUT if is_cut else TIMEOUT)
            with self._lock:
                self.network.watcher = lambda *_: None
        if error and not self.struck_at:
            need(is_cut and "time" in error, f"the call failed by itself: {error}")
        if is_cut and self.struck_at:
            need(time.monotonic() < self.struck_at + SHORT_TIMEOUT + SLACK, "the call overran")
        if self.case.fault == "kill" and self.struck_at:
            self.victim.start()

        # Even while it is cut off, the source ends the pause, and in one way for all databases.
        take_writes(at_source, SHORT_TIMEOUT + SLACK)
        wait_until(lambda: len(take_writes(at_source)) == 1, "all or none to be closed", SLACK)
        self.network.mend()
        return error

    def run(self):
        subscribed = "SELECT count(*) FROM pg_subscription WHERE subname = 'ddl_sync_cluster'"
        remaining = str(int(self.target.sql(subscribed)) - len(self.databases))

        # On the way out only a default keeps clients from the target, which is not closed.
        at_source = [Writer(self.source, name, True) for name in self.databases]
        at_target = [Writer(self.target, n, self.case.direction == "back") for n in self.databases]
        try:
            need(take_writes(at_source) == {True}, "the source takes no writes at the start")
            if self.first_call(at_source) and self.target.sql(subscribed) != remaining:
                error = self.call(TIMEOUT)
                need(not error, f"the same call did not finish the move: {error}")
            wait_until(lambda: take_writes(at_target) == {True}, "the target to take writes")
            need(take_writes(at_source) == {False}, "the source still takes writes")
        finally:
            self.network.mend()
            for writer in at_source + at_target:
                writer.done.set()
        for writer in at_source + at_target:
            writer.join()
        self.check(at_source, at_target)

    def check(self, at_source, at_target):
        last = max(sent for writer in at_source for _, sent, _ in writer.commits)
        first = min(acknowledged for writer in at_target for _, _, acknowledged in writer.commits)
        need(last < first, "both servers took writes")
        for writers in zip(at_source, at_target, strict=True):
            database = writers[0].database
            errors = set().union(*(writer.errors for writer in writers))
            need(not errors, f"a client of {database} got {errors}")
            self.source.sql(f"SELECT ddl_sync.wait('ddl_sync_cluster', '{TIMEOUT} s')", database)
            tokens, followed = (
                node.sql("SELECT token FROM orders ORDER BY id", database).split()
                for node in (self.target, self.source)
            )
            lost = {commit[0] for writer in writers for commit in writer.commits} - set(tokens)
            need(not lost, f"{database} lacks the acknowledged commits {lost}")
            need(len(set(tokens)) == len(tokens), f"{database} has a commit twice")
            need(tokens == followed, f"the way back of {database} has other rows")
            self.check_rest(database)

    def check_rest(self, database):
        """What the stream does not bring is there, and nothing is left over."""
        state = """SELECT encode(lo_get(4242), 'escape'), (SELECT count(*) FROM pg_prepared_xacts),
                          (SELECT count(*) FROM pg_replication_slots
                           WHERE database = current_database() AND NOT temporary);
                   SELECT count(*) FROM cache"""
        (source, cached), (target, brought) = (
            node.sql(state, database).split() for node in (self.source, self.target)
        )
        need((source, target) == ("invoice|0|0", "invoice|0|1"), f"left: {source} and {target}")

        # A crash empties unlogged tables, also those of a database whose move has ended.
        if self.case.fault != "kill" or (self.case.victim, len(self.databases)) == ("target", 1):
            need(cached == brought, f"the unlogged table of {database} has {brought} rows")


def need(condition, complaint):
    if not condition:
        raise Failure(complaint)


class Pair:
    """An old server and a new one that follows it, which can be put back to that state."""

    def __init__(self, sandbox, old, new):
        self.nodes = (old, new)
        self.network = Network(sandbox.directory, self.nodes)
        old.sql("CREATE DATABASE shop")
        for database in DATABASES["cutover_all"]:
            old.sql(SCHEMA, database)
        new.sql(f"CALL ddl_sync.subscribe_all('{self.network.conninfo(old)}')")
        for database in DATABASES["cutover_all"]:
            new.sql(
                f"""SELECT ddl_sync.wait('ddl_sync_cluster', '{TIMEOUT} s');
                    ALTER DATABASE {database} SET default_transaction_read_only = on""",
                database,
            )
        for node in (new, old):
            node.stop()
            node.as_owner("sh", "-ec", "touch saved-at; cp -a data saved")

    def reset(self):
        for node in self.nodes:
            if (node.data / "postmaster.pid").exists():
                node.stop("immediate")
        for node in self.nodes:
            node.as_owner("sh", "-ec", RESTORE)
            node.start()


def choose(cases):
    """The cases that FAULTS asks for.  A sample takes its turn through the kinds of case."""
    wanted = os.environ.get("FAULTS") or "6"
    if not wanted.isdigit():
        return [case for case in cases if wanted == "all" or re.search(wanted, str(case))]
    chance = random.Random(int(re.match(r"\d+", os.environ.get("SEEDS") or "1")[0]))
    faults = itertools.cycle(chance.sample(FAULTS, len(FAULTS)))
    moves = itertools.cycle(itertools.product(DATABASES, DIRECTIONS))
    kinds = [(*next(moves), *next(faults)) for _ in range(int(wanted))]
    return [
        chance.choice([c for c in cases if (c.procedure, c.direction, c.fault, c.victim) == kind])
        for kind in kinds
    ]


def round_trip(pair, tap, cases):
    """Run a case out and one back, report those with a fault, and return those that missed it."""
    pair.reset()
    missed = []
    for case in cases:
        move = Move(pair, case)
        try:
            move.run()
        except Failure as error:
            if not case.fault:
                raise
            tap.ok(False, str(case), str(error))
            return missed + [later for later in cases[cases.index(case) + 1 :] if later.fault]
        if move.struck_at:
            tap.ok(True, str(case))
        elif case.fault:
            missed.append(case)
    return missed


def distinct(steps, database):
    """Up to the pause, one moment of each query in one database stands for the others."""
    pause = next(number for number, step in enumerate(steps) if "fence_pause" in step)
    early = [step for step in steps[:pause] if re.match(f"after .* in {database} ", step)]
    return [step for step in early if not re.search(r"FETCH.*\(2", step)] + steps[pause:]


def all_cases(pair):
    cases = []
    for procedure, databases in DATABASES.items():
        pair.reset()
        for direction in DIRECTIONS:
            move = Move(pair, Case(procedure, direction))
            move.run()
            for step in distinct(move.steps, databases[-1]):
                cases += [Case(procedure, direction, *fault, step) for fault in FAULTS]
    return cases


def test():
    with Sandbox("cutover_faults") as sandbox:
        old, new = sandbox.node("pub", SETTINGS), sandbox.node("sub", SETTINGS)
        major = "SELECT current_setting('server_version_num')::int / 10000"
        if not 15 <= int(old.sql(major)) <= int(new.sql(major)):
            print("1..0 # SKIP the new server cannot copy the old one, or there is no way back")
            return 0
        pair = Pair(sandbox, old, new)
        waiting = choose(all_cases(pair))
        tap = Tap(len(waiting))
        tries = Counter()
        while waiting:
            procedure = waiting[0].procedure
            cases = [
                next((c for c in waiting if (c.procedure, c.direction) == (procedure, way)), None)
                or Case(procedure, way)
                for way in DIRECTIONS
            ]
            for case in cases:
                if case.fault:
                    waiting.remove(case)

            # A call repeats some queries only when it has to wait, so it may not come to a step.
            for case in round_trip(pair, tap, cases):
                tries[case] += 1
                if tries[case] < 3:
                    waiting.append(case)
                else:
                    tap.ok(not case.step.endswith("(1)"), f"{case}, to which no call came")
    return tap.status


main(test)
