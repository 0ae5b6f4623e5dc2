"""A publisher and a subscriber under measurement, and the ways to set one up."""

import subprocess
import time
from collections.abc import Callable

from harness import Failure, Node, Sandbox

SETTINGS = {
    "shared_buffers": "256MB",
    "autovacuum": "off",
    "jit": "off",
    "max_wal_size": "4GB",
    "checkpoint_timeout": "1h",
    "max_locks_per_transaction": 1024,
    "wal_writer_delay": "200ms",
    "log_min_messages": "error",
}
TIMEOUT = 1800


class Session:
    """An open psql, so that neither connecting nor cold caches are timed."""

    def __init__(self, node: Node) -> None:
        pipe = subprocess.PIPE
        self._psql = subprocess.Popen(node.psql_command(), stdin=pipe, stdout=pipe, text=True)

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
        start = time.perf_counter()
        self.sql(script)
        return time.perf_counter() - start


class Pair:
    """Two nodes that hold the same tables from the start, and a table of marks."""

    def __init__(self, sandbox: Sandbox, name: str, tables: int = 0) -> None:
        self.pub = sandbox.node(f"pub_{name}", SETTINGS, extension=False)
        self.sub = sandbox.node(f"sub_{name}", SETTINGS, extension=False)
        self.tables = ["marks", *(f"old_{n}" for n in range(tables))]
        for node in (self.pub, self.sub):
            node.sql("".join(f"CREATE TABLE {t} (id int PRIMARY KEY);\n" for t in self.tables))
        self.sub.sql("ALTER TABLE marks ADD arrived timestamptz DEFAULT clock_timestamp()")
        self.session = Session(self.pub)
        self._marks = 0

    def mark(self) -> None:
        self._marks += 1
        self.session.sql(f"INSERT INTO marks VALUES ({self._marks})")

    def pause(self) -> None:
        """Disable the subscription, and mark the start of a backlog."""
        self.sub.catch_up(self.pub, timeout=TIMEOUT)
        self.sub.sql("ALTER SUBSCRIPTION sub DISABLE")
        self.pub.wait_for("SELECT count(*) = 0 FROM pg_stat_replication")
        for node in (self.pub, self.sub):
            node.sql("VACUUM pg_class, pg_attribute, pg_depend, pg_type, pg_index; CHECKPOINT")
        self.mark()

    def resume(self) -> float:
        """Apply the backlog, and return the seconds from its first transaction to its last."""
        self.mark()
        seconds = self.sub.sql(f"""
            ALTER SUBSCRIPTION sub ENABLE;
            SET statement_timeout = '{TIMEOUT}s';
            DO $$ BEGIN
                WHILE NOT EXISTS (SELECT FROM marks WHERE id = {self._marks}) LOOP
                    PERFORM pg_sleep(0.05);
                    COMMIT;
                END LOOP;
            END $$;
            SELECT extract(epoch FROM max(arrived) - min(arrived)) FROM marks
            WHERE id >= {self._marks - 1}""")
        return float(seconds)


def native(pair: Pair) -> None:
    pair.pub.sql("CREATE PUBLICATION pub FOR ALL TABLES")
    pair.sub.subscribe(pair.pub, "copy_data = false")


def option_off(pair: Pair) -> None:
    for node in (pair.pub, pair.sub):
        node.sql("CREATE EXTENSION ddl_sync")
    native(pair)


def ddl_sync(pair: Pair) -> None:
    for node in (pair.pub, pair.sub):
        node.sql("CREATE EXTENSION ddl_sync")
    pair.pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'table, index')")
    pair.sub.subscribe(pair.pub, "copy_data = false, ddl = 'table, index'")


def pgl_ddl_deploy(pair: Pair) -> None:
    for node in (pair.pub, pair.sub):
        node.sql("CREATE EXTENSION pgl_ddl_deploy")
    pair.pub.sql(f"""
        CREATE PUBLICATION pub FOR TABLE {", ".join(pair.tables)};
        INSERT INTO pgl_ddl_deploy.set_configs (set_name, include_schema_regex, driver)
        VALUES ('pub', '.*', 'native');
        SELECT pgl_ddl_deploy.deploy('pub')""")
    pair.sub.subscribe(pair.pub, "copy_data = false")


Setup = Callable[[Pair], None]


def make_pairs(sandbox: Sandbox, setups: list[Setup], tables: int = 0) -> dict[str, Pair]:
    pairs = {}
    for setup in setups:
        pairs[setup.__name__] = Pair(sandbox, setup.__name__, tables)
        setup(pairs[setup.__name__])
    return pairs
