"""Small statements and rows.  Each function yields rows: a measure, a contestant, its values."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from harness import Failure, Sandbox

from .pair import (
    SETTINGS,
    Pair,
    Session,
    Setup,
    ddl_sync,
    last_release,
    make_pairs,
    native,
    option_off,
    pgl_ddl_deploy,
    private_megabytes,
)

Row = tuple[str, str, list[float]]
Timer = Callable[[Pair], float]

TABLES = 500
SLICES = 20


def _script(numbers: range, temporary: bool = False) -> str:
    create = "CREATE TEMP TABLE" if temporary else "CREATE TABLE"
    return "".join(
        f"{create} t_{n} (id int PRIMARY KEY);\n"
        + "".join(f"ALTER TABLE t_{n} ADD COLUMN {column} int;\n" for column in "abc")
        for n in numbers
    )


def _drop(tables: int) -> str:
    return "".join(
        f"DROP TABLE {', '.join(f't_{n}' for n in range(first, first + 100))};\n"
        for first in range(0, tables, 100)
    )


def _take_turns(pairs: dict[str, Pair], timers: list[Timer]) -> dict[str, float]:
    """Total CPU time of each pair.  Short turns spread the effect of other load evenly."""
    totals: dict[str, float] = defaultdict(float)
    names = list(pairs)
    for turn, timer in enumerate(timers):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            totals[name] += timer(pairs[name])
    return totals


def _ddl_timers(temporary: bool = False) -> list[Timer]:
    size = TABLES // SLICES
    scripts = [_script(range(n, n + size), temporary) for n in range(0, TABLES, size)]
    return [lambda pair, script=script: pair.session.seconds(script) for script in scripts]


def _capture_and_replay(sandbox: Sandbox, rounds: int, tables: int) -> Iterator[Row]:
    setups: list[Setup] = [native, ddl_sync]
    if os.environ.get("PEER") == "yes":
        setups.append(pgl_ddl_deploy)
    if os.environ.get("LAST_RELEASE") == "yes":
        setups.append(last_release)
    pairs = make_pairs(sandbox, setups, tables)
    contestants = {name: pair for name, pair in pairs.items() if name != "native"}
    beside = f" beside {tables:,} tables" if tables else ""

    values = defaultdict(list)
    for _ in range(rounds):
        for pair in pairs.values():
            pair.pause()
        seconds = _take_turns(pairs, _ddl_timers())
        values[f"script{beside}, seconds", "native"].append(seconds["native"])
        pairs["native"].resume()
        for name, pair in contestants.items():
            values[f"capture{beside}", name].append(seconds[name] / seconds["native"])
            values[f"replay{beside}", name].append(pair.resume() / seconds["native"])
            arrived = pair.sub.sql("SELECT count(*) FROM pg_attribute WHERE attname = 'c'")
            if arrived != str(TABLES):
                raise Failure(f"{name} replayed the statements of {arrived} tables, not {TABLES}")
        for pair in pairs.values():
            pair.session.sql(_drop(TABLES))
    return ((*key, values[key]) for key in sorted(values))


def ddl(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    return _capture_and_replay(sandbox, rounds, 0)


def many_tables(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    return _capture_and_replay(sandbox, rounds, 5000)


def publications(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    sessions = {}
    for name in ("native", "ddl_sync"):
        node = sandbox.node(f"pub_{name}", SETTINGS, extension=name == "ddl_sync")
        sessions[name] = Session(node)
    sessions["ddl_sync"].sql(
        "".join(
            f"CREATE PUBLICATION p_{n} FOR TABLES IN SCHEMA public WITH (ddl = 'table, index');"
            for n in range(100)
        )
    )
    script = 10 * (
        "CREATE TABLE t (id serial PRIMARY KEY); ALTER TABLE t ADD v int;"
        "CREATE INDEX ON t (v); DROP TABLE t;"
    )
    ratios = []
    for _ in range(rounds):
        seconds: dict[str, float] = defaultdict(float)
        for _ in range(SLICES):
            for name, session in sessions.items():
                seconds[name] += session.seconds(script)
        ratios.append(seconds["ddl_sync"] / seconds["native"])
    yield "capture with 100 publications", "ddl_sync", ratios


def unsent(_sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    for measure, setup in (("temporary tables", ddl_sync), ("option off", option_off)):
        with Sandbox("bench") as inner:
            pairs = make_pairs(inner, [native, setup])
            ratios = []
            for _ in range(rounds):
                for pair in pairs.values():
                    pair.pause()
                seconds = _take_turns(pairs, _ddl_timers(temporary=setup is ddl_sync))
                ratios.append(seconds[setup.__name__] / seconds["native"])
                for pair in pairs.values():
                    pair.session.sql(_drop(TABLES))
                    pair.resume()
        yield f"DDL, {measure}", "ddl_sync", ratios


def _transaction_seconds(pair: Pair) -> float:
    """Run 500 of pgbench's transactions, in a session whose CPU time can be read."""
    return pair.session.seconds(
        "".join(
            f"""BEGIN;
            UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = {n * 199};
            SELECT abalance FROM pgbench_accounts WHERE aid = {n * 199} \\gset
            UPDATE pgbench_tellers SET tbalance = tbalance + 1 WHERE tid = {n % 10 + 1};
            UPDATE pgbench_branches SET bbalance = bbalance + 1 WHERE bid = 1;
            INSERT INTO pgbench_history VALUES ({n % 10 + 1}, 1, {n * 199}, 1, now());
            COMMIT;
            """
            for n in range(1, 501)
        )
    )


def rows(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    pairs = {}
    for setup in (native, ddl_sync):
        pair = pairs[setup.__name__] = Pair(sandbox, setup.__name__)
        for node in (pair.pub, pair.sub):
            node.pgbench("--initialize")
        setup(pair)
    throughput, apply = [], []
    for _ in range(rounds):
        written: dict[str, float] = defaultdict(float)
        applied: dict[str, float] = defaultdict(float)
        for order in (list(pairs), list(reversed(pairs))):
            for name in order:
                pairs[name].pause()
            for name, seconds in _take_turns(pairs, [_transaction_seconds] * 6).items():
                written[name] += seconds
            for name in order:
                applied[name] += pairs[name].resume()
        throughput.append(written["native"] / written["ddl_sync"])
        apply.append(applied["native"] / applied["ddl_sync"])
    yield "transactions for each CPU second", "ddl_sync", throughput
    yield "their apply for each CPU second", "ddl_sync", apply


def _long_script_seconds(pair: Pair, statements: int, form: str) -> float:
    body = "".join(f"CREATE TABLE t_{n} (id int);" for n in range(statements))
    pair.pause()
    seconds = pair.session.seconds(
        f"DO $$ BEGIN {body} END $$" if form == "DO block" else body.replace(";", "\\;")
    )
    pair.session.sql(_drop(statements))
    pair.resume()
    return seconds


def long_scripts(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    pairs = make_pairs(sandbox, [native, ddl_sync])
    for form in ("query string", "DO block"):
        ratios = defaultdict(list)
        for _ in range(min(rounds, 3)):
            for name, pair in pairs.items():
                short, long = (_long_script_seconds(pair, n, form) for n in (1000, 10000))
                ratios[name].append(long / short)
        for name in pairs:
            yield f"10,000 against 1,000 statements in one {form}", name, ratios[name]


def memory(sandbox: Sandbox, _rounds: int) -> Iterator[Row]:
    pair = make_pairs(sandbox, [ddl_sync])["ddl_sync"]
    statements = [
        "CREATE TABLE t (id int)",
        "ALTER TABLE t ADD COLUMN a int",
        "ALTER TABLE t ALTER a SET DEFAULT 1",
        "COMMENT ON TABLE t IS 'measured'",
        "DROP TABLE t",
    ]
    ten_thousand = "".join(f"{statement};\n" for statement in statements) * 2000
    sizes = []
    for _ in range(10):
        pair.session.sql(ten_thousand)
        pair.catch_up()
        pids = {"backend": pair.session.pid, "worker": pair.worker()}
        sizes.append({process: private_megabytes(pid) for process, pid in pids.items()})
    for process in sizes[0]:
        yield f"{process} after 10,000 statements, MB", "ddl_sync", [sizes[0][process]]
        yield f"{process} after 100,000 statements, MB", "ddl_sync", [sizes[-1][process]]


def diff(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    pair = make_pairs(sandbox, [ddl_sync], 5000)["ddl_sync"]
    session = Session(pair.sub)
    query = "SELECT count(*) FROM ddl_sync.diff('sub')"
    if (found := session.sql(query)) != "0":
        raise Failure(f"diff found {found} differences between equal nodes")
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        session.sql(query)
        seconds.append(time.perf_counter() - start)
    yield "diff of 5,000 tables, elapsed seconds", "ddl_sync", seconds
