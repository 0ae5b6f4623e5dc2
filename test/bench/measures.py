"""What is measured.  Each function yields rows: a measure, a contestant, and a value a round."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from harness import Failure, Sandbox

from .pair import (
    TIMEOUT,
    Pair,
    Session,
    Setup,
    ddl_sync,
    make_pairs,
    native,
    option_off,
    pgl_ddl_deploy,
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
    """Total seconds of each pair.  Short turns spread other load on the machine evenly."""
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
    extensions = sandbox.installation().directory("--sharedir") / "extension"
    if not (extensions / "pgl_ddl_deploy.control").exists():
        print("pgl_ddl_deploy is not installed for this server, and is left out.")
    elif os.environ.get("PEER") != "no":
        setups.append(pgl_ddl_deploy)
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


def _pgbench_seconds(pair: Pair) -> float:
    transactions = 1000
    output = pair.pub.pgbench("--no-vacuum", f"--transactions={transactions}")
    return transactions / float(re.findall(r"tps = ([\d.]+)", output)[0])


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
        for order in (list(pairs), list(reversed(pairs))) * 2:
            for name in order:
                pairs[name].pause()
            for name, seconds in _take_turns(pairs, [_pgbench_seconds] * 4).items():
                written[name] += seconds
            for name in order:
                applied[name] += pairs[name].resume()
        throughput.append(written["native"] / written["ddl_sync"])
        apply.append(applied["native"] / applied["ddl_sync"])
    yield "pgbench throughput", "ddl_sync", throughput
    yield "row apply throughput", "ddl_sync", apply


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


def _private_megabytes(pid: str) -> float:
    return int(re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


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
        pair.sub.catch_up(pair.pub)
        backend = pair.session.sql("SELECT pg_backend_pid()")
        worker = pair.sub.sql("SELECT pid FROM pg_stat_subscription")
        sizes.append({"backend": _private_megabytes(backend), "worker": _private_megabytes(worker)})
    for process in sizes[0]:
        yield f"{process} after 10,000 statements, MB", "ddl_sync", [sizes[0][process]]
        yield f"{process} after 100,000 statements, MB", "ddl_sync", [sizes[-1][process]]


def _peak_megabytes(pids: dict[str, str], work: Future[None]) -> dict[str, float]:
    peaks = dict.fromkeys(pids, 0.0)
    while not wait([work], timeout=0.005).done:
        peaks = {name: max(peaks[name], _private_megabytes(pid)) for name, pid in pids.items()}
    work.result()
    return peaks


def sent_values(sandbox: Sandbox, _rounds: int) -> Iterator[Row]:
    pair = make_pairs(sandbox, [ddl_sync])["ddl_sync"]

    def replicate(sql: str) -> None:
        pair.session.sql(sql)
        pair.sub.catch_up(pair.pub, timeout=TIMEOUT)

    # The rewrite sorts the key, in as much memory as it is allowed.
    for node in (pair.pub, pair.sub):
        node.sql("ALTER SYSTEM SET maintenance_work_mem = '1MB'; SELECT pg_reload_conf()")
    for count in (100_000, 1_000_000):
        replicate(
            f"CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, {count})"
        )
        pids = {
            "backend": pair.session.sql("SELECT pg_backend_pid()"),
            "worker": pair.sub.sql("SELECT pid FROM pg_stat_subscription"),
        }
        with ThreadPoolExecutor() as pool:
            work = pool.submit(replicate, "ALTER TABLE t ADD u uuid DEFAULT gen_random_uuid()")
            peaks = _peak_megabytes(pids, work)
        replicate("DROP TABLE t")
        for process, peak in peaks.items():
            yield f"{process} filling {count:,} rows, peak MB", "ddl_sync", [peak]


def diff(sandbox: Sandbox, rounds: int) -> Iterator[Row]:
    pair = make_pairs(sandbox, [ddl_sync], 5000)["ddl_sync"]
    session = Session(pair.sub)
    query = "SELECT count(*) FROM ddl_sync.diff('sub')"
    if (found := session.sql(query)) != "1":
        raise Failure(f"diff found {found} differences, but only the marks have a column more")
    yield (
        "diff of 5,000 tables, seconds",
        "ddl_sync",
        [session.seconds(query) for _ in range(rounds)],
    )


MEASURES = {
    f.__name__: f for f in (ddl, many_tables, unsent, rows, long_scripts, memory, sent_values, diff)
}
