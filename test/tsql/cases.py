"""The cases of cases.sql, and how one fares on its way to a subscriber."""

import re
from dataclasses import dataclass
from pathlib import Path

from .babelfish import PASSWORD, Server

HEADING = re.compile(r"^-- ([\w ]+): (.*?)(?: @(\w+))?(?: /(\w+))?\n", re.M)


@dataclass
class Case:
    topic: str
    description: str
    login: str
    database: str
    script: str

    def __str__(self) -> str:
        return f"{self.topic}: {self.description}"


def read_cases() -> list[Case]:
    _, *parts = HEADING.split(Path(__file__).with_name("cases.sql").read_text(encoding="utf-8"))
    fields = zip(*[iter(parts)] * 5, strict=True)
    return [
        Case(topic, description, login or "sa", database or "shop", script.strip())
        for topic, description, login, database, script in fields
    ]


class Pair:
    """A publisher and a subscriber that start out alike, each with the login "clerk"."""

    def __init__(self, pub: Server, sub: Server) -> None:
        self.pub, self.sub = pub, sub
        for server in pub, sub:
            server.tds(f"CREATE LOGIN clerk WITH PASSWORD = '{PASSWORD}'")
        pub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
        sub.subscribe(pub)
        self._before = pub.snapshot(), sub.snapshot()

    def run(self, case: Case) -> str:
        """Run the case on the publisher, and return the error that stops the subscriber, if any."""
        self.pub.tds(case.script, case.database, case.login)
        return self.sub.settle(self.pub)

    def unequal_changes(self) -> list[str]:
        """Where the nodes have changed differently since the last call."""
        now = self.pub.snapshot(), self.sub.snapshot()
        changed = now[0] ^ self._before[0]
        known = self._before[0] ^ self._before[1]
        self._before = now
        if not changed:
            return ["nothing changed on the publisher"]
        return [
            f"only on {'pub' if line in now[0] else 'sub'}: {line}"
            for line in sorted((now[0] ^ now[1]) - known)
        ]

    def differences(self) -> list[str]:
        """Wait for the subscriber, and return its error or else all that differs."""
        if error := self.sub.settle(self.pub):
            return [error]
        return sorted(self.pub.snapshot() ^ self.sub.snapshot())
