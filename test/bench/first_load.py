"""The first copy of a database.  Each function yields rows, as those of measures.py do."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator

from harness import Failure, Node, Sandbox
from harness.node import wait_until

from .measures import Row
from .pair import SETTINGS, TIMEOUT, Session, server_seconds, wal_position

COLUMNS = "id uuid, a bigint, b text, c timestamptz, d numeric, e text"

# Each table's share of the rows.  The largest is neither the first nor the last, by name or age.
SHARES = (0.05, 0.10, 0.05, 0.20, 0.40, 0.02, 0.15, 0.03)


def _fill(table: str, rows: int) -> str:
    return f"""CREATE TABLE {table} ({COLUMNS});
               INSERT INTO {table} SELECT gen_random_uuid(), random() * 1e9, md5(g::text),
                   now() - random() * interval '1000 days', round(random()::numeric * 1e6, 2),
                   repeat('x', 40)
               FROM generate_series(1, {rows}) g;"""


def _indexes(table: str, columns: str) -> str:
    return f"ALTER TABLE {table} ADD PRIMARY KEY (id);" + "".join(
        f"CREATE INDEX ON {table} ({column});" for column in columns
    )


def _nodes(sandbox: Sandbox, tables: str) -> tuple[Node, Node]:
    pub, sub = (sandbox.node(name, SETTINGS) for name in ("pub", "sub"))
    pub.sql(f"""{tables} VACUUM ANALYZE; CHECKPOINT;
                CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')""")
    return pub, sub


def _copy(pub: Node, session: Session) -> None:
    """Subscribe, and return once all tables are ready."""
    session.node.subscribe(pub, "ddl = 'all', copy_schema = true")
    if session.sql(f"SELECT ddl_sync.wait('sub', '{TIMEOUT} s')") != "t":
        raise Failure("the tables were not copied")


def _check_and_drop(pub: Node, sub: Node, tables: list[str]) -> None:
    query = "".join(
        f"""SELECT count(*), (SELECT count(*) FROM pg_index WHERE indrelid = '{table}'::regclass
                              AND indisvalid AND indisready) FROM {table};"""
        for table in tables
    )
    if pub.sql(query) != sub.sql(query):
        raise Failure("the subscriber lacks rows or indexes")
    sub.sql(f"DROP SUBSCRIPTION IF EXISTS sub; DROP TABLE {', '.join(tables)}; CHECKPOINT")
    wait_until(lambda: pub.sql("SELECT count(*) FROM pg_replication_slots") == "0", "slots to go")


def first_load(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    """One table with random keys, against loading it from a file and then indexing it."""
    rows = int(os.environ.get("ROWS") or 1_000_000)
    pub, sub = _nodes(sandbox, _fill("t", rows) + _indexes("t", "abcd"))
    file = pub.directory / "rows"
    pub.sql(f"COPY t TO '{file}'")
    session = Session(sub)

    def used() -> tuple[float, int]:
        return server_seconds(sub), wal_position(sub)

    ratios = defaultdict(list)
    for _ in range(rounds):
        start = used()
        session.sql(f"CREATE TABLE t ({COLUMNS}); COPY t FROM '{file}'; {_indexes('t', 'abcd')}")
        plain = [now - then for now, then in zip(used(), start, strict=True)]
        _check_and_drop(pub, sub, ["t"])
        start = used()
        _copy(pub, session)
        copy = [now - then for now, then in zip(used(), start, strict=True)]
        _check_and_drop(pub, sub, ["t"])
        ratios["subscriber's CPU"].append(copy[0] / plain[0])
        ratios["subscriber's WAL"].append(copy[1] / plain[1])
    return ((f"first load: {name}", "ddl_sync", ratios[name]) for name in ratios)


def database_load(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    """Tables of several sizes, in elapsed time, against pg_dump and then pg_restore."""
    rows = int(os.environ.get("ROWS") or 3_000_000)
    shares = {f"t{n}": share for n, share in enumerate(SHARES)}
    pub, sub = _nodes(
        sandbox, "".join(_fill(t, int(rows * shares[t])) + _indexes(t, "abc") for t in shares)
    )
    dump = sub.directory / "dumped"
    session = Session(sub)
    values = defaultdict(list)
    for _ in range(rounds):
        start = time.perf_counter()
        sub.as_owner("pg_dump", "-Fd", "-j2", "-t", "public.*", "-f", dump, "-d", pub.conninfo)
        sub.as_owner("pg_restore", "-j2", "-d", sub.conninfo, dump)
        plain = time.perf_counter() - start
        shutil.rmtree(dump)
        _check_and_drop(pub, sub, list(shares))
        start = time.perf_counter()
        _copy(pub, session)
        copy = time.perf_counter() - start
        _check_and_drop(pub, sub, list(shares))
        values["elapsed seconds", "pg_dump, pg_restore"].append(plain)
        values["elapsed seconds", "ddl_sync"].append(copy)
        values["elapsed, to pg_dump and pg_restore", "ddl_sync"].append(copy / plain)
    return ((f"database load: {name}", of, values[name, of]) for name, of in values)
