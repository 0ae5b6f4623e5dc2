"""A publisher and a subscriber under measurement, and the ways to set one up."""

import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness import Failure, Node, Sandbox
from harness.installation import TOP
from harness.releases import COMMITS, released_source

SETTINGS = {
    "shared_buffers": "256MB",
    "autovacuum": "off",
    "jit": "off",
    "full_page_writes": "off",
    "max_wal_size": "4GB",
    "checkpoint_timeout": "1h",
    "max_locks_per_transaction": 1024,
    "wal_writer_delay": "200ms",
    "log_min_messages": "error",
    "client_min_messages": "error",
}
TIMEOUT = 1800

# Those in which a round leaves dead rows, which autovacuum would remove.
CATALOGS = "pg_class, pg_attribute, pg_depend, pg_type, pg_index, pg_subscription_rel"


def cpu_seconds(pid: str) -> float:
    """The CPU time that a process has used, which other load on the machine hardly changes."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def server_seconds(node: Node) -> float:
    """The CPU time of all of a server's processes, with those that have ended."""
    pid = (node.data / "postmaster.pid").read_text().split()[0]

    def of_ended() -> float:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    # A process that ends meanwhile would count twice, or not at all.
    while True:
        with suppress(FileNotFoundError, ProcessLookupError):
            ended = of_ended()
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            running = sum(cpu_seconds(child) for child in children)
            if of_ended() == ended:
                return ended + running


def private_megabytes(pid: str) -> float:
    return int(re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def wal_position(node: Node) -> int:
    return int(node.sql("SELECT pg_current_wal_insert_lsn() - '0/0'"))


class Session:
    """An open psql, so that neither connecting nor cold caches are timed."""

    def __init__(self, node: Node) -> None:
        self.node = node
        pipe = subprocess.PIPE
        self._psql = subprocess.Popen(node.psql_command(), stdin=pipe, stdout=pipe, text=True)
        self.pid = self.sql("SELECT pg_backend_pid()")

    def sql(self, script: str) -> str:
        self._psql.stdin.write(f"{script};\n\\echo END\n")
        self._psql.stdin.flush()
        lines = []
        while (line := self._psql.stdout.readline()) != "END\n":
            if not line:
                raise Failure("a statement of the benchmark failed")
            lines.append(line)
        return "".join(lines).strip()

    def seconds(self, script: str) -> float:
        """Run a script, and return the CPU time that the backend took for it."""
        start = cpu_seconds(self.pid)
        self.sql(script)
        return cpu_seconds(self.pid) - start


class Pair:
    """Two nodes that hold the same tables from the start, and a table of marks."""

    def __init__(self, sandbox: Sandbox, name: str, tables: int = 0, source: Path = TOP) -> None:
        self.pub = sandbox.node(f"pub_{name}", SETTINGS, extension=False, source=source)
        self.sub = sandbox.node(f"sub_{name}", SETTINGS, extension=False, source=source)
        self.tables = ["marks", *(f"old_{n}" for n in range(tables))]
        for node in (self.pub, self.sub):
            node.sql("".join(f"CREATE TABLE {t} (id int PRIMARY KEY);\n" for t in self.tables))
        self.session = Session(self.pub)
        self._marks = 0

    def worker(self) -> str:
        """The process ID of the apply worker."""
        return self.sub.sql("SELECT pid FROM pg_stat_subscription WHERE relid IS NULL")

    def catch_up(self) -> None:
        """Wait until all that was committed has been applied."""
        self._marks += 1
        self.session.sql(f"INSERT INTO marks VALUES ({self._marks})")
        self.sub.sql(f"""
            SET statement_timeout = '{TIMEOUT}s';
            DO $$ BEGIN
                WHILE NOT EXISTS (SELECT FROM marks WHERE id = {self._marks}) LOOP
                    PERFORM pg_sleep(0.05);
                    COMMIT;
                END LOOP;
            END $$""")

    def pause(self) -> None:
        """Disable the subscription, so that a backlog builds up."""
        self.catch_up()
        self.sub.sql("ALTER SUBSCRIPTION sub DISABLE")
        self.pub.wait_for("SELECT count(*) = 0 FROM pg_stat_replication")
        for node in (self.pub, self.sub):
            node.sql(f"VACUUM {CATALOGS}; CHECKPOINT")

    def resume(self) -> float:
        """Apply the backlog, and return the CPU time of the new apply worker."""
        self.sub.sql("ALTER SUBSCRIPTION sub ENABLE")
        self.catch_up()
        return cpu_seconds(self.worker())


# With streaming, a large transaction would be applied by another process than the one measured.
SUBSCRIPTION = "copy_data = false, streaming = off"


def native(pair: Pair) -> None:
    pair.pub.sql("CREATE PUBLICATION pub FOR ALL TABLES")
    pair.sub.subscribe(pair.pub, SUBSCRIPTION)


def option_off(pair: Pair) -> None:
    for node in (pair.pub, pair.sub):
        node.sql("CREATE EXTENSION ddl_sync")
    native(pair)


def ddl_sync(pair: Pair) -> None:
    for node in (pair.pub, pair.sub):
        node.sql("CREATE EXTENSION ddl_sync")
    pair.pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'table, index, view')")
    pair.sub.subscribe(pair.pub, f"{SUBSCRIPTION}, ddl = 'table, index, view'")


def last_release(pair: Pair) -> None:
    ddl_sync(pair)


def pgl_ddl_deploy(pair: Pair) -> None:
    for node in (pair.pub, pair.sub):
        node.sql("CREATE EXTENSION pgl_ddl_deploy")
    pair.pub.sql(f"""
        CREATE PUBLICATION pub FOR TABLE {", ".join(pair.tables)};
        INSERT INTO pgl_ddl_deploy.set_configs (set_name, include_schema_regex, driver)
        VALUES ('pub', '.*', 'native');
        SELECT pgl_ddl_deploy.deploy('pub')""")
    pair.sub.subscribe(pair.pub, SUBSCRIPTION)


Setup = Callable[[Pair], None]


def make_pairs(sandbox: Sandbox, setups: list[Setup], tables: int = 0) -> dict[str, Pair]:
    pairs = {}
    for setup in setups:
        source = released_source(list(COMMITS)[-1]) if setup is last_release else TOP
        pairs[setup.__name__] = Pair(sandbox, setup.__name__, tables, source)
        setup(pairs[setup.__name__])
    return pairs
