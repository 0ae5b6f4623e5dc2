"""Runs every case under both adapters in both migration modes, and checks the manual's table."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import TOP, Failure, Sandbox
from harness.tap import Tap

from . import scenarios
from .babelfish import ADAPTER, Server, require_babelfish
from .cases import Case, Pair, read_cases
from .upkeep import run_upkeep

MODES = ("multi-db", "single-db")
PARTS = [f"{adapter}/{mode}" for adapter in ("tsql", "tsql-simple") for mode in MODES]

# This part runs no cases, and so has no column in the manual.
UPKEEP = "upkeep"


class Recorder(Tap):
    """Keeps a part's results, since the parts run side by side."""

    def __init__(self) -> None:
        self.results: list[tuple[bool, str, str]] = []

    def ok(self, passed: bool, description: str, detail: str = "") -> None:
        self.results.append((passed, description, detail))


def run_full_adapter(tap: Tap, box: Sandbox, mode: str, cases: list[Case]) -> Counter[str]:
    pair = Pair(Server(box, "pub", mode), Server(box, "sub", mode))
    alike: Counter[str] = Counter()
    for case in cases:
        if error := pair.run(case):
            raise Failure(f"{case} stopped the subscription:\n{error}")
        unequal = pair.unequal_changes()
        tap.empty(unequal, f"{mode}: {case}")
        alike[case.topic] += not unequal
    for scenario in scenarios.ALL:
        scenario(tap, box, pair, mode)
    return alike


def check_unprepared_publisher(tap: Tap, server: Server, mode: str) -> None:
    """The server has not preloaded the adapter's library."""
    create = "CREATE TABLE Unseen (Id int PRIMARY KEY) DROP TABLE Unseen"
    tap.equal(server.tds_error(create), "no error", f"{mode}: T-SQL needs no preloading")
    server.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
    for statement in create, "CREATE VIEW Unseen AS SELECT 1 AS N", "SELECT 1 AS N INTO Unseen":
        error = server.tds_error(statement)
        tap.ok("is preloaded" in error, f"{mode}: unless it is published: {statement}", error)

    local = """CREATE TABLE #Work (Id int PRIMARY KEY) ALTER TABLE #Work ADD More int
               DROP TABLE #Work DECLARE @T TABLE (Id int) INSERT INTO @T VALUES (1)"""
    tap.equal(server.tds_error(local), "no error", f"{mode}: #temp tables are not refused")
    server.sql("CREATE TABLE public.seen (id int)")


def run_simple_adapter(tap: Tap, box: Sandbox, mode: str, cases: list[Case]) -> Counter[str]:
    """Where tsql-simple stops, the full adapter takes that case, so that later ones can run."""
    pair = Pair(Server(box, "pub", mode), Server(box, "sub", mode, preload=False))
    query = "SELECT adapter FROM ddl_sync.dialects WHERE dialect = 'tsql'"
    tap.equal(pair.sub.sql(query), "tsql-simple", f"{mode}: tsql-simple serves by default")

    alike: Counter[str] = Counter()
    silent = []
    for case in cases:
        error = pair.run(case)
        if error:
            pair.sub.load_adapter(ADAPTER)
            if second_error := pair.sub.settle(pair.pub):
                raise Failure(f"{case} stopped the full adapter too:\n{second_error}")
            pair.sub.load_adapter("")
        unequal = pair.unequal_changes()
        silent += [f"{case}: {line}" for line in unequal]
        alike[case.topic] += not error and not unequal
    tap.empty(silent, f"{mode}: tsql-simple stops where it would differ")

    pair.sub.load_adapter(ADAPTER)
    tap.equal(pair.sub.sql(query), "tsql", f"{mode}: the full adapter takes its place")
    check_unprepared_publisher(tap, pair.sub, mode)
    return alike


def check_manual(tap: Tap, cases: list[Case], columns: list[Counter[str]]) -> None:
    totals = Counter(case.topic for case in cases)
    rows = [[topic, count, *(each[topic] for each in columns)] for topic, count in totals.items()]
    rows.append(["all", len(cases), *(each.total() for each in columns)])
    table = "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)
    manual = (TOP / "docs/dialects/tsql.md").read_text(encoding="utf-8")
    tap.ok(table in manual, "docs/dialects/tsql.md has the measured table", table)


def run_part(part: str, cases: list[Case], recorder: Recorder) -> Counter[str]:
    adapter, _, mode = part.partition("/")
    run_adapter = run_full_adapter if adapter == "tsql" else run_simple_adapter
    try:
        with Sandbox(part.replace("/", "-")) as box:
            if part == UPKEEP:
                run_upkeep(recorder, box)
                return Counter()
            return run_adapter(recorder, box, mode, cases)
    except Failure as error:
        recorder.ok(False, f"{part} runs to its end", str(error))
        return Counter()


def run_suite(pg_config: str, parts: list[str]) -> int:
    require_babelfish(pg_config)
    known = [*PARTS, UPKEEP]
    if unknown := set(parts) - set(known):
        raise Failure(f"no part is called {', '.join(unknown)}; there are {', '.join(known)}")

    cases = read_cases()
    recorders = {part: Recorder() for part in parts or known}
    # The sandbox closes first, so that on a signal the parts lose their servers and end.
    with ThreadPoolExecutor(len(PARTS)) as pool, Sandbox("tsql"):
        columns = list(pool.map(lambda part: run_part(part, cases, recorders[part]), recorders))

    results = [result for recorder in recorders.values() for result in recorder.results]
    tap = Tap(len(results) + (not parts))
    for result in results:
        tap.ok(*result)
    if not parts:
        check_manual(tap, cases, columns[: len(PARTS)])
    return tap.status
