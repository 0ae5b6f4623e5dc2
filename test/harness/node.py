"""One scratch server, which listens on a Unix socket in a folder of its own."""

import os
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from .installation import Installation
from .system import Failure, run, server_account

TIMEOUT = int(os.environ.get("TEST_TIMEOUT") or 60)

SETTINGS = {
    "listen_addresses": "",
    "wal_level": "logical",
    "fsync": "off",
    "shared_buffers": "32MB",
    "max_worker_processes": 24,
    "max_logical_replication_workers": 16,
    "max_replication_slots": 32,
    "max_wal_senders": 24,
    "max_prepared_transactions": 10,
    "wal_retrieve_retry_interval": "50ms",
    # A subscriber confirms a transaction only when its own commit record is flushed.
    "wal_writer_delay": "10ms",
    "timezone": "UTC",
    "log_line_prefix": "%m [%p] %b: ",
}


def wait_until(condition: Callable[[], object], what: str, timeout: float = TIMEOUT) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"timed out waiting for {what}")
        time.sleep(0.01)


class Node:
    """A server whose data, log and socket are in directory."""

    def __init__(self, installation: Installation, directory: Path) -> None:
        self.installation = installation
        self.directory = directory
        self.name = directory.name
        self.data = directory / "data"
        self.log = directory / "log"
        self.conninfo = f"host={directory} port=5432 user=postgres dbname=postgres"

    def environment(self) -> dict[str, str]:
        """The variables that point PostgreSQL's programs at this server."""
        return {
            "PATH": f"{self.installation.bindir}{os.pathsep}{os.environ['PATH']}",
            "PGHOST": str(self.directory),
            "PGUSER": "postgres",
            "PGDATABASE": "postgres",
            "PGDATA": str(self.data),
        }

    def configure(self, settings: Mapping[str, object]) -> None:
        """Add to postgresql.conf, with effect from the next start."""
        if "port" in settings:
            self.conninfo = (
                f"host={self.directory} port={settings['port']} user=postgres dbname=postgres"
            )
        with (self.data / "postgresql.conf").open("a") as file:
            for name, value in settings.items():
                quoted = str(value).replace("'", "''")
                file.write(f"{name} = '{quoted}'\n")

    def as_owner(self, *command: str | Path) -> str:
        """Run a program as the account that owns the server."""
        environment = {**os.environ, **self.environment()}
        return run(*command, cwd=self.directory, env=environment, **server_account())

    def start(self) -> None:
        try:
            self.as_owner(self.directory / "start")
        except Failure as error:
            raise Failure(f"{error}{self.log_tail()}") from None

    def stop(self, mode: str = "fast") -> None:
        self.as_owner("pg_ctl", "stop", "--mode", mode)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def log_tail(self, lines: int = 20) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-lines:])

    def psql_command(self, database: str = "postgres") -> list[str]:
        psql = str(self.installation.bindir / "psql")
        return [psql, "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", f"{self.conninfo} dbname={database}"]

    def sql(self, script: str, database: str = "postgres") -> str:
        """Run a script in a new session, a statement at a time, and return the rows as text."""
        return run(*self.psql_command(database), input=script)

    def error_of(self, script: str, database: str = "postgres") -> str:
        """Run a script like sql(), and return its error with the hint, or "" if it succeeds."""
        try:
            self.sql(script, database)
        except Failure as error:
            return str(error).partition("\n")[2]
        return ""

    def next_worker_error(self, pattern: str) -> str:
        """Wait for a worker to log an error that matches, and return it with its detail and hint.

        A stopped subscription logs its error at every retry.
        """
        start = self.log.stat().st_size
        # An entry is whole once the next one has begun.
        entry = re.compile(r" worker: ERROR:  (.*?)\n[^\n]*: (?:LOG|WARNING|ERROR|FATAL):  ", re.S)

        def errors() -> list[str]:
            text = self.log.read_bytes()[start:].decode(errors="replace")
            return [error for error in entry.findall(text) if re.search(pattern, error)]

        try:
            wait_until(errors, f"{self.name} to log an error that matches {pattern}")
        except Failure as error:
            raise Failure(f"{error}\n{self.log_tail()}") from None
        return errors()[0]

    def pgbench(self, *arguments: str) -> str:
        return run(self.installation.bindir / "pgbench", *arguments, self.conninfo)

    def subscribe(self, publisher: "Node", options: str) -> None:
        """Create the subscription "sub" to the publication "pub"."""
        connection = f"CONNECTION '{publisher.conninfo}'"
        self.sql(f"CREATE SUBSCRIPTION sub {connection} PUBLICATION pub WITH ({options})")

    def wait_for(self, query: str, database: str = "postgres", timeout: float = TIMEOUT) -> None:
        """Wait until the query returns true."""
        try:
            wait_until(lambda: self.sql(query, database) == "t", f"{self.name}: {query}", timeout)
        except Failure as error:
            raise Failure(f"{error}\n{self.log_tail()}") from None

    def catch_up(
        self, publisher: "Node", database: str = "postgres", timeout: float = TIMEOUT
    ) -> None:
        """Wait until the enabled subscriptions have all that the publisher has committed."""
        slots = self.sql(
            f"""SELECT array_agg(subslotname)
                FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
                WHERE subenabled AND datname = current_database()
                  AND subconninfo ~ '{publisher.directory}[ '']' """,
            database,
        )
        if not slots:
            raise Failure(f"{self.name} has no enabled subscription to {publisher.name}")
        # A flush that ends with a page may end inside a record.  Taking an ID brings another.
        lsn = publisher.sql(
            """SELECT CASE WHEN (flushed - '0/0') % 8192 <> 0 THEN flushed
                           WHEN pg_current_xact_id() IS NOT NULL THEN pg_current_wal_insert_lsn()
                      END FROM pg_current_wal_flush_lsn() flushed"""
        )
        try:
            publisher.wait_for(
                f"""SELECT array_agg(slot_name) @> '{slots}' FROM pg_replication_slots
                    JOIN pg_stat_replication ON pid = active_pid WHERE replay_lsn >= '{lsn}'""",
                timeout=timeout,
            )
        except Failure:
            raise Failure(f"{self.name} did not catch up:\n{self.log_tail()}") from None
        self.wait_for(
            f"""SELECT count(*) = 0
                FROM pg_subscription_rel JOIN pg_subscription s ON s.oid = srsubid
                WHERE subslotname = ANY ('{slots}') AND srsubstate <> 'r' """,
            database,
            timeout,
        )

    def snapshot(self, database: str = "postgres") -> set[str]:
        """A line for each object of the user's, and one for each table's rows."""
        query = Path(__file__).with_name("snapshot.sql").read_text()
        return set(self.sql(query, database).splitlines())

    def dump(self, database: str = "postgres") -> set[str]:
        """A line for each entry of pg_dump's script.  The wording depends on the major."""
        return set(self.as_owner(self.directory / "dump-entries", database).splitlines())

    def differences(self, other: "Node", database: str = "postgres") -> list[str]:
        """The lines of the snapshots, and on equal majors of the dumps, that only one node has."""
        ours, theirs = self.snapshot(database), other.snapshot(database)
        if not ours:
            raise Failure(f"{self.name} holds nothing to compare")
        if self.installation.version == other.installation.version:
            ours, theirs = ours | self.dump(database), theirs | other.dump(database)
        return [
            f"only on {(self if line in ours else other).name}: {line}"
            for line in sorted(ours ^ theirs)
        ]
