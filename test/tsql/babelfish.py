"""Scratch Babelfish servers, which listen on loopback, and FreeTDS as their client."""

import os
import re
import secrets
import shutil
import socket
import subprocess
from pathlib import Path

from harness import TOP, Failure, Sandbox, wait_until
from harness.node import TIMEOUT
from harness.system import run

HOST = "127.0.0.1"
DATABASE = "babelfish"
PASSWORD = secrets.token_hex(12)
ADAPTER = "ddl_sync_babelfish"


def require_babelfish(pg_config: str) -> None:
    if not (Path(run(pg_config, "--sharedir")) / "extension/babelfishpg_tsql.control").exists():
        raise Failure(
            f'the server of "{pg_config}" has no Babelfish: babelfishpg_tsql is not installed.\n'
            "Set PG_CONFIG to the pg_config of a Babelfish server."
        )
    if not shutil.which("tsql"):
        raise Failure('FreeTDS\'s client, "tsql", is not installed')


def _free_ports(count: int) -> list[int]:
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Server:
    """A node with Babelfish and ddl_sync in one database.  Its login "sa" is no superuser."""

    def __init__(self, sandbox: Sandbox, name: str, mode: str, *, preload: bool = True) -> None:
        sandbox.add_library(TOP / "src/babelfish")
        port, self.tds_port = _free_ports(2)
        libraries = "babelfishpg_tds" + (f", ddl_sync, {ADAPTER}" if preload else "")
        settings = {
            "shared_preload_libraries": libraries,
            "listen_addresses": HOST,
            "port": port,
            "babelfishpg_tds.listen_addresses": HOST,
            "babelfishpg_tds.port": self.tds_port,
            "babelfishpg_tsql.database_name": DATABASE,
            "password_encryption": "md5",
        }
        self.node = sandbox.node(name, settings, extension=False)
        self._initialize(mode)
        self.sql(f"CREATE EXTENSION {ADAPTER} CASCADE")

    def _initialize(self, mode: str) -> None:
        (self.node.data / "pg_hba.conf").write_text(
            f"local all all trust\nhost all all {HOST}/32 md5\n"
        )
        self.node.sql(
            f"""SELECT pg_reload_conf();
                CREATE USER sa CREATEDB CREATEROLE PASSWORD '{PASSWORD}';
                CREATE DATABASE {DATABASE} OWNER sa;
                ALTER DATABASE {DATABASE} SET babelfishpg_tsql.migration_mode = '{mode}';"""
        )
        self.sql("CREATE EXTENSION babelfishpg_tds CASCADE; GRANT ALL ON SCHEMA sys TO sa")
        self.sql("CALL sys.initialize_babelfish('sa')")

    def sql(self, script: str) -> str:
        return self.node.sql(script, DATABASE)

    def tds(self, script: str, database: str = "master", login: str = "sa") -> str:
        """Run batches, separated by GO, in a new session.  Any error is a Failure."""
        command = ["tsql", "-H", HOST, "-p", str(self.tds_port), "-U", login, "-P", PASSWORD]
        done = subprocess.run(
            [*command, "-D", database, "-o", "fhq", "-t", "|", "-J", "UTF-8"],
            input=re.sub(r"(?m)^ +GO$", "GO", script) + "\nGO\n",
            capture_output=True,
            encoding="utf-8",
            check=False,
            timeout=TIMEOUT,
            env={**os.environ, "TDSVER": "7.4", "FREETDSCONF": os.devnull},
        )
        if done.returncode != 0 or re.search(r"severity (9|[12]\d)", done.stderr):
            raise Failure(f"on {self.node.name}: {script}\n{done.stderr}")
        return done.stdout.strip()

    def tds_error(self, script: str, database: str = "master", login: str = "sa") -> str:
        try:
            self.tds(script, database, login)
        except Failure as error:
            return str(error).removeprefix(f"on {self.node.name}: {script}")
        return "no error"

    def snapshot(self) -> set[str]:
        return set(self.sql(Path(__file__).with_name("snapshot.sql").read_text()).splitlines())

    def subscribe(self, publisher: "Server", name: str = "sub", ddl: str = "all") -> None:
        self.sql(
            f"""CREATE SUBSCRIPTION {name} CONNECTION '{publisher.node.conninfo} dbname={DATABASE}'
                PUBLICATION pub WITH (ddl = '{ddl}')"""
        )

    def settle(self, publisher: "Server") -> str:
        """Wait until the subscription has caught up or stopped, and return its error, if any."""
        start = self.node.log.stat().st_size
        lsn = publisher.node.sql("SELECT pg_current_wal_flush_lsn()")
        caught_up = f"SELECT bool_and(replay_lsn >= '{lsn}') FROM pg_stat_replication"
        # The server polls for a while, since a new session for each look would be costly.
        query = f"""DO $$BEGIN FOR i IN 1..15 LOOP
                        EXIT WHEN ({caught_up});
                        PERFORM pg_sleep(0.02), pg_stat_clear_snapshot();
                    END LOOP; END$$; {caught_up}"""

        def error() -> str:
            with self.node.log.open("rb") as file:
                file.seek(start)
                log = file.read().decode(errors="replace")
            found = re.search(r"worker: (ERROR: .*?)\n[^\n]*: LOG: ", log, re.S)
            return found[1] if found else ""

        wait_until(lambda: error() or publisher.node.sql(query) == "t", "the subscription")
        if error():
            return error()
        copied = "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"
        self.node.wait_for(copied, DATABASE)
        return ""

    def load_adapter(self, libraries: str) -> None:
        """Change ddl_sync.adapter_libraries, and start a worker that has loaded nothing else."""
        self.node.sql(
            f"""LOAD 'ddl_sync';
                ALTER SYSTEM SET ddl_sync.adapter_libraries = {libraries or "DEFAULT"};
                SELECT pg_reload_conf()"""
        )
        setting = "coalesce(current_setting('ddl_sync.adapter_libraries', true), '')"
        self.node.wait_for(f"SELECT {setting} = '{libraries}'")
        self.node.sql(
            f"SELECT pg_terminate_backend(pid, {TIMEOUT * 1000}) FROM pg_stat_subscription"
        )
