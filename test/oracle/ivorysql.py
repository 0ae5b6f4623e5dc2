"""A database on a scratch IvorySQL server.  Both of its ports are Unix sockets."""

import re
from pathlib import Path

from harness import TOP, Failure, Node, Sandbox
from harness.system import run

ADAPTER = "ddl_sync_ivorysql"
LIBRARIES = "liboracle_parser, ivorysql_ora, ddl_sync"

# Unlike the defaults, these formats show all of a value.  PL/iSQL functions must be off the path.
FULL_FORMATS = """SET search_path = pg_catalog;
                  SET nls_date_format = 'YYYY-MM-DD HH24:MI:SS BC'; SET timezone = 'UTC';
                  SET nls_timestamp_format = 'YYYY-MM-DD HH24:MI:SS.FF6 BC';"""


# A DECODE that has been copied is the CASE that it stands for, and is printed without its operand.
DECODE = re.compile(r"CASE \S+(?= WHEN CASE WHEN)")


def require_ivorysql(pg_config: str) -> None:
    if not (Path(run(pg_config, "--sharedir")) / "extension/ivorysql_ora.control").exists():
        raise Failure(
            f'the server of "{pg_config}" is not IvorySQL: ivorysql_ora is not installed.\n'
            "Set PG_CONFIG to the pg_config of an IvorySQL server."
        )


def start_server(box: Sandbox, name: str, zone: str = "UTC", adapter: bool = True) -> Node:
    box.add_library(TOP / "src/ivorysql")
    settings = {
        "ivorysql.listen_addresses": "",
        "shared_preload_libraries": f"{LIBRARIES}, {ADAPTER}" if adapter else LIBRARIES,
        "timezone": zone,
    }
    node = box.node(name, settings, extension=False)
    node.sql('CREATE ROLE app; CREATE ROLE reader; CREATE ROLE "AUDITOR"; CREATE ROLE mapped')
    # Each case copies this database, which is quicker than creating the extensions again.
    template = Database(node, "template1")
    if adapter:
        template.oracle(f"CREATE EXTENSION ddl_sync; CREATE EXTENSION {ADAPTER};")
    else:
        template.pg("CREATE EXTENSION ddl_sync")
    return node


class Database:
    def __init__(self, node: Node, name: str) -> None:
        self.node = node
        self.name = name
        self.oracle_conninfo = f"{node.conninfo} dbname={name} port=1521"

    @classmethod
    def create(cls, node: Node, name: str) -> "Database":
        node.sql(f"CREATE DATABASE {name}")
        return cls(node, name)

    def drop(self) -> None:
        for subscription in self.pg("SELECT subscription FROM ddl_sync.subscriptions").split():
            self.oracle(f"DROP SUBSCRIPTION {subscription};")
        self.node.sql(f"DROP DATABASE {self.name} WITH (FORCE)")

    def pg(self, script: str) -> str:
        return self.node.sql(script, self.name)

    def oracle(self, script: str) -> str:
        return run(*self.node.psql_command(f"{self.name} port=1521"), input=script)

    def error(self, script: str) -> str:
        """What the script fails with on the Oracle port."""
        try:
            self.oracle(script)
        except Failure as error:
            return str(error).partition("failed:")[2]
        return "no error"

    def subscribe(self, publisher: "Database", options: str) -> None:
        """From the Oracle port to the Oracle port, and with rows as text: the hardest way."""
        self.oracle(
            f"""CREATE SUBSCRIPTION sub CONNECTION '{publisher.oracle_conninfo}' PUBLICATION pub
                WITH (slot_name = '{self.node.name}_{self.name}', {options});"""
        )
        self.catch_up(publisher)

    def catch_up(self, publisher: "Database") -> None:
        self.node.catch_up(publisher.node, self.name)

    def snapshot(self) -> set[str]:
        files = TOP / "test/harness/snapshot.sql", Path(__file__).with_name("snapshot.sql")
        lines = self.pg(FULL_FORMATS + ";\n".join(file.read_text() for file in files))
        return {DECODE.sub("CASE", line) for line in lines.splitlines()}

    def differences(self, other: "Database") -> list[str]:
        ours, theirs = self.snapshot(), other.snapshot()
        return [
            f"only on {(self if line in ours else other).node.name}: {line}"
            for line in sorted(ours ^ theirs)
        ]
