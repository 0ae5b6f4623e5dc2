"""Reads cases.sql, whose head describes the format, and runs one case."""

import re
from dataclasses import dataclass
from pathlib import Path

from harness import Failure, Node

from .ivorysql import Database

WHOLE = "FOR ALL TABLES WITH (ddl = 'all')"


@dataclass
class Case:
    topic: str
    name: str
    steps: list[tuple[str, str, str]]

    def __str__(self) -> str:
        return f"{self.topic}: {self.name}"

    def argument(self, verb: str, default: str) -> str:
        return next((argument for each, argument, _ in self.steps if each == verb), default)

    @property
    def is_whole(self) -> bool:
        """Whether the subscriber ends up with all that the publisher has."""
        return not any(verb in ("publication", "subscription") for verb, _, _ in self.steps)


def read_cases() -> list[Case]:
    text = Path(__file__).with_name("cases.sql").read_text(encoding="utf-8")
    cases = []
    for chunk in re.split(r"^-- case ", text, flags=re.M)[1:]:
        title, _, body = chunk.partition("\n")
        parts = re.split(r"^-- @(\S+) *(.*)\n", body, flags=re.M)
        steps = list(zip(parts[1::3], parts[2::3], parts[3::3], strict=True))
        if parts[0].strip():
            steps.insert(0, ("oracle", "", parts[0]))
        cases.append(Case(*title.split(": ", 1), steps))
    return cases


def run_step(pub: Database, sub: Database, verb: str, argument: str, sql: str) -> None:
    if verb == "oracle":
        pub.oracle(sql)
    elif verb == "pg":
        pub.pg(sql)
    elif verb == "refused":
        if not re.search(argument, error := pub.error(sql)):
            raise Failure(f"expected {argument}, got: {error}")
    elif verb == "subscriber":
        sub.catch_up(pub)
        sub.oracle(sql)
    elif verb == "expect":
        expect(pub, sub, argument, sql)
    elif verb == "alike":
        check_alike(pub, sub, whole=True)
    elif verb not in ("before", "publication", "subscription"):
        raise Failure(f"there is no step called {verb}")


def expect(pub: Database, sub: Database, expected: str, sql: str) -> None:
    sub.catch_up(pub)
    if (got := " ".join(sub.oracle(sql).splitlines())) != expected:
        raise Failure(f"{sql}got: {got}\nexpected: {expected}")


def check_alike(pub: Database, sub: Database, whole: bool) -> None:
    sub.catch_up(pub)
    if whole and (differences := pub.differences(sub)):
        raise Failure("\n".join(differences))
    if whole and (drift := sub.oracle("SELECT * FROM ddl_sync.diff('sub');")):
        raise Failure(f"diff() sees drift where there is none:\n{drift}")


def stream(case: Case, pub: Database, sub: Database) -> None:
    """Run the case while a subscription follows."""
    for verb, _, sql in case.steps:
        if verb == "before":
            pub.oracle(sql)
    publication = case.argument("publication", WHOLE)
    pub.oracle(f"CREATE PUBLICATION pub {publication};")
    kinds = re.search(r"ddl = '.*?'", publication)[0]
    sub.subscribe(pub, case.argument("subscription", kinds) + ", copy_schema = true")
    for step in case.steps:
        run_step(pub, sub, *step)
    check_alike(pub, sub, case.is_whole)


def copy(pub: Database, sub: Database) -> None:
    """Give the finished database a new subscriber."""
    sub.subscribe(pub, "ddl = 'all', copy_schema = true")
    check_alike(pub, sub, whole=True)


def run_case(number: int, case: Case, publisher: Node, subscriber: Node) -> dict[str, str]:
    """Return, for each way that the case was tried, what went wrong or ""."""
    pub = Database.create(publisher, f"case_{number}")
    ways = {"streamed": lambda sub: stream(case, pub, sub)}
    if case.is_whole:
        ways["copied"] = lambda sub: copy(pub, sub)
    results = {}
    for way, attempt in ways.items():
        sub = Database.create(subscriber, f"{way}_{number}")
        try:
            attempt(sub)
            results[way] = ""
        except Failure as error:
            results[way] = str(error)
        sub.drop()
    pub.drop()
    return results
