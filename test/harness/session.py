"""A connection that stays open, so that a test decides how transactions overlap."""

import os
import select
import subprocess
import time

from .node import TIMEOUT, Node
from .system import Failure

END_MARK = "<end of statement>\n"


class Session:
    """One psql that runs a statement at a time, and goes on after errors."""

    def __init__(self, node: Node, database: str = "postgres") -> None:
        self._psql = subprocess.Popen(
            [*node.psql_command(database), "-v", "ON_ERROR_STOP=0", "-v", "QUIET=off"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        self._output = b""

    def send(self, sql: str) -> None:
        """Start a statement, without waiting for it."""
        self._psql.stdin.write(f"{sql}\n\\echo {END_MARK}".encode())

    def poll(self, seconds: float) -> str | None:
        """What the statement printed, errors included, or None if it is still running by then."""
        deadline = time.monotonic() + seconds
        while not self._output.endswith(END_MARK.encode()):
            left = max(0, deadline - time.monotonic())
            if not select.select([self._psql.stdout], [], [], left)[0]:
                return None
            more = os.read(self._psql.stdout.fileno(), 65536)
            if not more:
                raise Failure(f"a session lost its connection: {self._output.decode()}")
            self._output += more
        printed, self._output = self._output.decode(), b""
        return printed.removesuffix(END_MARK).strip()

    def run(self, sql: str) -> str:
        """Run a statement to its end, and return what it printed."""
        self.send(sql)
        printed = self.poll(TIMEOUT)
        if printed is None:
            raise Failure(f"timed out waiting for: {sql}")
        return printed

    def close(self) -> None:
        """End the session, and with it any open transaction."""
        self._psql.kill()
        self._psql.communicate()
