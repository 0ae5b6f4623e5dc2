"""Statements whose rows ddl_sync sends.  Each function yields rows, as those of measures.py do."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from harness import Failure, Sandbox

from .measures import Row
from .pair import (
    SETTINGS,
    Pair,
    Session,
    cpu_seconds,
    ddl_sync,
    make_pairs,
    private_megabytes,
    wal_position,
)

Result = TypeVar("Result")

VOLATILE_DEFAULT = "ALTER TABLE t ADD u float8 DEFAULT random()"
REFRESH_ONE_ROW = "UPDATE k SET v = v + 1; REFRESH MATERIALIZED VIEW CONCURRENTLY m"


@dataclass
class Cost:
    """What a statement took on one node."""

    seconds: float
    wal_bytes: int


def _table(rows: int, order: str = "id") -> str:
    return f"""CREATE TABLE t AS SELECT id, 'abcdefghij' AS v FROM generate_series(1, {rows}) id
               ORDER BY {order}; ALTER TABLE t ADD PRIMARY KEY (id)"""


def _view(rows: int) -> str:
    return f"""CREATE TABLE k (id int PRIMARY KEY, v int); INSERT INTO k VALUES (1, 0);
               CREATE MATERIALIZED VIEW m AS SELECT id, md5(id::text), v
               FROM generate_series(1, {rows}) id LEFT JOIN k USING (id);
               CREATE UNIQUE INDEX ON m (id); {REFRESH_ONE_ROW}"""


def _create_table(pair: Pair, rows: int, subscriber_order: str = "id") -> None:
    """Make the table on each node, which is quicker than streaming it."""
    pair.pub.sql("SET ddl_sync.capture = off; CREATE TABLE t (id int, v text)")
    pair.sub.sql("CREATE TABLE t (id int, v text)")
    for node, order in ((pair.pub, "id"), (pair.sub, subscriber_order)):
        node.sql(f"""SET ddl_sync.capture = off; ALTER TABLE t SET UNLOGGED;
                     INSERT INTO t SELECT id, 'abcdefghij' FROM generate_series(1, {rows}) id
                     ORDER BY {order}; ALTER TABLE t SET LOGGED, ADD PRIMARY KEY (id)""")
    pair.sub.sql("ALTER SUBSCRIPTION sub REFRESH PUBLICATION WITH (copy_data = false)")


def _run(session: Session, sql: str) -> Cost:
    start = wal_position(session.node)
    return Cost(session.seconds(sql), wal_position(session.node) - start)


def _replicate(pair: Pair, sql: str) -> tuple[Cost, Cost]:
    """Return the cost on the publisher and that on the subscriber."""
    pair.catch_up()
    worker = pair.worker()
    seconds, position = cpu_seconds(worker), wal_position(pair.sub)
    capture = _run(pair.session, sql)
    pair.catch_up()
    return capture, Cost(cpu_seconds(worker) - seconds, wal_position(pair.sub) - position)


def _check_equal(pair: Pair, relation: str) -> None:
    query = f"SELECT count(*), sum(hashtext(r::text)) FROM {relation} r"
    if pair.pub.sql(query) != pair.sub.sql(query):
        raise Failure(f"the rows of {relation} differ between the nodes")


def column_values(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    rows = 1_000_000
    plain = Session(sandbox.node("plain", SETTINGS, extension=False))
    pair = make_pairs(sandbox, [ddl_sync])["ddl_sync"]
    ratios = defaultdict(list)
    for _ in range(rounds):
        for order, note in (("id", ""), ("hashint4(id)", ", rows in another order")):
            plain.sql(_table(rows, order))
            native = _run(plain, VOLATILE_DEFAULT)
            _create_table(pair, rows, order)
            capture, replay = _replicate(pair, VOLATILE_DEFAULT)
            _check_equal(pair, "t")
            ratios[f"replay{note}"].append(replay.seconds / native.seconds)
            if not note:
                size = "SELECT pg_total_relation_size('t')"
                ratios["capture"].append(capture.seconds / native.seconds)
                ratios["publisher's WAL"].append(capture.wal_bytes / native.wal_bytes)
                ratios["subscriber's WAL"].append(replay.wal_bytes / native.wal_bytes)
                ratios["subscriber's table"].append(int(pair.sub.sql(size)) / int(plain.sql(size)))
            for session in (plain, pair.session):
                session.sql("DROP TABLE t")
            pair.catch_up()
    return ((f"volatile default: {name}", "ddl_sync", ratios[name]) for name in sorted(ratios))


def refresh(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    plain = Session(sandbox.node("plain", SETTINGS, extension=False))
    pair = make_pairs(sandbox, [ddl_sync])["ddl_sync"]
    for session in (plain, pair.session):
        session.sql(_view(200_000))
    ratios = defaultdict(list)
    for _ in range(rounds):
        native = _run(plain, REFRESH_ONE_ROW)
        capture, replay = _replicate(pair, REFRESH_ONE_ROW)
        ratios["capture"].append(capture.seconds / native.seconds)
        ratios["replay"].append(replay.seconds / native.seconds)
        ratios["publisher's WAL"].append(capture.wal_bytes / native.wal_bytes)
        ratios["subscriber's WAL"].append(replay.wal_bytes / native.wal_bytes)
    _check_equal(pair, "m")
    return ((f"concurrent refresh: {name}", "ddl_sync", ratios[name]) for name in ratios)


def _with_peaks(job: Callable[[], Result], pids: dict[str, str]) -> tuple[Result, dict[str, float]]:
    """Return a job's result, and the most private memory that each process had meanwhile."""
    peaks = dict.fromkeys(pids, 0.0)
    with ThreadPoolExecutor() as pool:
        work = pool.submit(job)
        while not wait([work], timeout=0.005).done:
            peaks = {name: max(peaks[name], private_megabytes(pid)) for name, pid in pids.items()}
    return work.result(), peaks


def _cost_and_peaks(pair: Pair, sql: str) -> dict[str, float]:
    """Replicate a statement between new processes, and sample their private memory."""
    pair.pause()
    pair.resume()
    pair.session = Session(pair.pub)
    pids = {"backend": pair.session.pid, "worker": pair.worker()}
    (capture, replay), peaks = _with_peaks(partial(_replicate, pair, sql), pids)
    return {
        "capture, seconds": capture.seconds,
        "replay, seconds": replay.seconds,
        **{f"{name}'s peak, MB": peak for name, peak in peaks.items()},
    }


def growth(sandbox: Sandbox, _rounds: int) -> Iterator[Row]:
    plain = Session(sandbox.node("plain", SETTINGS, extension=False))
    pair = make_pairs(sandbox, [ddl_sync])["ddl_sync"]
    size = int(os.environ.get("ROWS") or 1_000_000)

    # A sort takes as much memory as it is allowed, which would hide all else.
    for node in (plain.node, pair.pub, pair.sub):
        node.sql("ALTER SYSTEM SET maintenance_work_mem = '4MB'; SELECT pg_reload_conf()")

    def report(name: str, sql: str, relation: str) -> Iterator[Row]:
        yield f"{name}: seconds", "native", [plain.seconds(sql)]
        for what, value in _cost_and_peaks(pair, sql).items():
            yield f"{name}: {what}", "ddl_sync", [value]
        _check_equal(pair, relation)

    for rows in (size, 10 * size):
        plain.sql(_table(rows, "hashint4(id)"))
        _create_table(pair, rows, "hashint4(id)")
        yield from report(f"volatile default, {rows:,} rows", VOLATILE_DEFAULT, "t")
        for session in (plain, pair.session):
            session.sql("DROP TABLE t")
        pair.catch_up()
    for rows in (size // 5, 2 * size):
        for session in (plain, pair.session):
            session.sql(_view(rows))
        yield from report(f"concurrent refresh, {rows:,} rows", REFRESH_ONE_ROW, "m")
        for session in (plain, pair.session):
            session.sql("DROP TABLE k CASCADE")


def verify(sandbox: Sandbox, _rounds: int) -> Iterator[Row]:
    pair = make_pairs(sandbox, [ddl_sync])["ddl_sync"]
    size = int(os.environ.get("ROWS") or 1_000_000)

    def elapsed(session: Session, differing: int) -> float:
        start = time.perf_counter()
        found = session.sql("SELECT coalesce(sum(differing_rows), 0) FROM ddl_sync.verify('sub')")
        if found != str(differing):
            raise Failure(f"verify found {found} differing rows, not {differing}")
        return time.perf_counter() - start

    for rows in (size, 10 * size):
        _create_table(pair, rows)
        for node in (pair.pub, pair.sub):
            node.sql("VACUUM t")
        for differing in (0, 1):
            pair.sub.sql(f"UPDATE t SET v = 'other' WHERE id <= {differing}")
            session = Session(pair.sub)
            job = partial(elapsed, session, differing)
            seconds, peaks = _with_peaks(job, {"caller": session.pid})
            name = f"verify, {differing} of {rows:,} rows differing"
            yield f"{name}: elapsed seconds", "ddl_sync", [seconds]
            yield f"{name}: caller's peak, MB", "ddl_sync", [peaks["caller"]]
        pair.session.sql("DROP TABLE t")
        pair.catch_up()
