"""Many tables, columns and sequences.  Each function yields rows, as those of measures.py do."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness import Failure, Node, Sandbox

from .cutover import TABLES
from .measures import Row
from .pair import SETTINGS, TIMEOUT, Session, cpu_seconds, ddl_sync, make_pairs, server_seconds

DEFAULTS = 1000


def _each(template: str, count: int) -> str:
    return "".join(template.format(n=n) + ";\n" for n in range(count))


def _linked(sandbox: Sandbox, name: str, schema: str, locks: int = 1024) -> tuple[Node, Node]:
    """A publisher and a subscriber that both have a schema from the start."""
    settings = {**SETTINGS, "max_locks_per_transaction": locks, "log_min_messages": "log"}
    pub, sub = (sandbox.node(f"{role}_{name}", settings) for role in ("pub", "sub"))
    for node in (pub, sub):
        node.sql(f"{schema} ANALYZE")
    pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
    sub.subscribe(pub, "copy_data = false, ddl = 'all'")
    return pub, sub


def defaults(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    plain = Session(sandbox.node("plain", SETTINGS, extension=False))
    pair = make_pairs(sandbox, [ddl_sync])["ddl_sync"]
    columns = ", ".join(f"c{n} int DEFAULT {n}" for n in range(DEFAULTS))
    capture, replay = [], []

    # The first round is not counted, since it loads the library and fills the caches.
    for number in range(rounds + 1):
        script = _each(f"CREATE TABLE t_{number}_{{n}} ({columns})", 5)
        base = plain.seconds(script)
        pair.catch_up()
        start = cpu_seconds(pair.worker())
        capture.append(pair.session.seconds(script) / base)
        pair.catch_up()
        pair.sub.sql(f"TABLE t_{number}_4")
        replay.append((cpu_seconds(pair.worker()) - start) / base)
    yield f"CREATE TABLE with {DEFAULTS:,} defaults: capture", "ddl_sync", capture[1:]
    yield f"CREATE TABLE with {DEFAULTS:,} defaults: replay", "ddl_sync", replay[1:]


def add_tables(sandbox: Sandbox, _rounds: int) -> Iterator[Row]:
    def peak(node: Node, options: str) -> int:
        node.sql("CREATE TYPE e AS ENUM ('a');" + _each("CREATE TABLE t{n} (id int, v e)", TABLES))
        node.sql(f"CREATE PUBLICATION pub {options}")
        session = Session(node)
        session.sql("ALTER PUBLICATION pub ADD TABLE " + ", ".join(f"t{n}" for n in range(TABLES)))
        status = Path(f"/proc/{session.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0])

    plain = peak(sandbox.node("plain", SETTINGS, extension=False), "")
    ours = peak(sandbox.node("pub", SETTINGS), "WITH (ddl = 'table')")
    yield f"ADD TABLE of {TABLES:,} tables: peak memory", "ddl_sync", [ours / plain]


def preflight(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    """The size matters, since plans change once an analyzed pg_class has some 30,000 rows."""
    count = 6 * TABLES
    schema = _each("CREATE TABLE t{n} (id serial PRIMARY KEY, v text UNIQUE)", count)
    pub, sub = _linked(sandbox, "preflight", schema)

    def seconds(function: str) -> float:
        start = server_seconds(pub) + server_seconds(sub)
        sub.sql(f"SELECT * FROM ddl_sync.{function}('sub')")
        return server_seconds(pub) + server_seconds(sub) - start

    ratios = [seconds("preflight") / seconds("diff") for _ in range(rounds)]
    yield f"preflight of {count:,} tables, both servers' CPU against diff", "ddl_sync", ratios


def round_trips(sandbox: Sandbox, _rounds: int) -> Iterator[Row]:
    unlogged = TABLES // 5
    pub, sub = _linked(
        sandbox,
        "trips",
        _each("CREATE TABLE t{n} (id int PRIMARY KEY); INSERT INTO t{n} VALUES (1)", TABLES)
        + _each("CREATE UNLOGGED TABLE u{n} (id int)", unlogged),
    )
    pub.sql(_each("INSERT INTO u{n} VALUES (1)", unlogged))
    pub.sql("ALTER DATABASE postgres SET log_statement = 'all'")

    def queries(sql: str) -> list[str]:
        start = pub.log.stat().st_size
        if found := sub.sql(sql):
            raise Failure(f"the nodes differ: {found}")
        log = pub.log.read_bytes()[start:].decode(errors="replace")
        return re.findall(r"LOG:  statement: (.*)", log)

    verify = queries("SELECT * FROM ddl_sync.verify('sub')")
    repair = queries("CALL ddl_sync.repair('sub')")
    cutover = queries(f"CALL ddl_sync.cutover('sub', timeout => '{TIMEOUT} s')")
    ends = [n for n, query in enumerate(cutover) if re.search("fence_(pause|close)", query)]
    for what, trips in (
        ("verify, for each small table", len(verify) / TABLES),
        ("repair, for each equal table", len(repair) / TABLES),
        ("cutover, for each table", len(cutover) / (TABLES + unlogged)),
        ("cutover's pause, for each unlogged table", (ends[-1] - ends[0] + 1) / unlogged),
    ):
        yield f"Round trips of {what}", "ddl_sync", [trips]


def sequences(sandbox: Sandbox, _rounds: int) -> Iterator[Row]:
    """This fails if a call needs more locks than a server has by default."""
    count = 20 * TABLES
    pub, sub = _linked(sandbox, "sequences", _each("CREATE SEQUENCE s{n}", count), locks=64)

    def seconds(node: Node, call: str, value: int) -> float:
        pub.sql(_each(f"SELECT setval('s{{n}}', {value})", count))
        start = server_seconds(pub) + server_seconds(sub)
        node.sql(call)
        sub.wait_for(f"SELECT last_value = {value} FROM s{count - 1}", timeout=TIMEOUT)
        return server_seconds(pub) + server_seconds(sub) - start

    sync = seconds(pub, "SELECT ddl_sync.sync_sequences('pub')", 10)
    yield f"sync_sequences of {count:,}, both servers' CPU, s", "ddl_sync", [sync]
    cutover = seconds(sub, f"CALL ddl_sync.cutover('sub', timeout => '{TIMEOUT} s')", 20)
    yield f"cutover of {count:,} sequences, both servers' CPU, s", "ddl_sync", [cutover]
