"""PostgreSQL's protocol: a client that is cheap to reconnect, and a network that can fail."""

import contextlib
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from .node import TIMEOUT, Node

SOCKET = ".s.PGSQL.5432"
PROTOCOL_3 = 3 << 16


def _connect(directory: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(directory / SOCKET))
    except OSError:
        connection.close()
        raise
    return connection


def _messages(connection: socket.socket, from_client: bool = False) -> Iterator[bytes]:
    """Each message that arrives, whole.  A client's first has no letter before its length."""
    start = 0 if from_client else 1
    with contextlib.suppress(ConnectionError), connection.makefile("rb") as stream:
        while len(head := stream.read(start + 4)) == start + 4:
            yield head + stream.read(int.from_bytes(head[start:], "big") - 4)
            start = 1


class Refused(Exception):
    """The server has answered with an error, whose SQLSTATE is the first argument."""


class Client:
    """A session that raises Refused at an error, and OSError if it loses its server."""

    def __init__(self, node: Node, database: str) -> None:
        self._socket = _connect(node.directory)
        self._socket.settimeout(TIMEOUT + 60)
        self._answers = _messages(self._socket)
        options = f"user\0postgres\0database\0{database}\0\0".encode()
        self._exchange(struct.pack("!II", len(options) + 8, PROTOCOL_3) + options)

    def run(self, sql: str) -> None:
        text = f"{sql}\0".encode()
        self._exchange(b"Q" + struct.pack("!I", len(text) + 4) + text)

    def close(self) -> None:
        self._answers.close()
        self._socket.close()

    def _exchange(self, request: bytes) -> None:
        self._socket.sendall(request)
        error = None
        for message in self._answers:
            if message[:1] == b"E":
                fields = {f[:1]: f[1:].decode() for f in message[5:].split(b"\0")}
                error = Refused(fields[b"C"], fields[b"M"])
            elif message[:1] == b"Z":
                if error:
                    raise error
                return
        raise ConnectionError(error)


class Network:
    """Carries the connections between two nodes, which reach each other by conninfo(node).

    For each query of ddl_sync's own, it calls watcher(database, query, is_answered) twice: before
    the query is delivered, and before its answer is.  The connection waits for that call.
    """

    def __init__(self, directory: Path, nodes: tuple[Node, Node]) -> None:
        self.watcher: Callable[[str, str, bool], None] = lambda *_: None
        self._directory = directory
        self._nodes = nodes
        self._lock = threading.Lock()
        self._ends: dict[socket.socket, Node] = {}  # each open socket, and the node at its far end
        self._isolated: Node | None = None
        for node in nodes:
            listener = socket.socket(socket.AF_UNIX)
            path = directory / f"to-{node.name}" / SOCKET
            path.parent.mkdir()
            listener.bind(str(path))
            path.chmod(0o777)
            listener.listen()
            threading.Thread(target=self._accept, args=(listener, node), daemon=True).start()

    def conninfo(self, node: Node, database: str = "postgres") -> str:
        return f"host={self._directory}/to-{node.name} user=postgres dbname={database}"

    def cut_off(self, node: Node) -> None:
        """From now on the node hears nothing at all, while the other sees its connections end."""
        with self._lock:
            self._isolated = node
            for end in [end for end, far in self._ends.items() if far is not node]:
                self._hang_up(end)

    def mend(self) -> None:
        """End what is left of the connections that were cut, and carry new ones."""
        with self._lock:
            if self._isolated:
                for end in list(self._ends):
                    self._hang_up(end)
            self._isolated = None

    def _hang_up(self, end: socket.socket) -> None:
        if self._ends.pop(end, None):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket, node: Node) -> None:
        (caller,) = set(self._nodes) - {node}
        while True:
            client, _ = listener.accept()
            with self._lock:
                self._ends[client] = caller
                if self._isolated is caller:
                    continue
                try:
                    if self._isolated:
                        raise ConnectionError
                    server = _connect(node.directory)
                except OSError:
                    self._hang_up(client)
                    continue
                self._ends[server] = node
            state: dict[str, str] = {}
            for ends in ((client, server, True), (server, client, False)):
                threading.Thread(target=self._carry, args=(*ends, state), daemon=True).start()

    def _carry(
        self, source: socket.socket, target: socket.socket, from_client: bool, state: dict[str, str]
    ) -> None:
        """Pass on one direction of a connection.  Both directions share what state has of it."""
        with contextlib.suppress(OSError):
            for message in _messages(source, from_client):
                if not state:
                    words = message[8:].decode().split("\0")
                    state.update(zip(words[::2], words[1::2], strict=False))
                elif not state.get("application_name", "").startswith("ddl_sync for "):
                    pass
                elif from_client and message[:1] == b"Q":
                    state["query"] = message[5:-1].decode()
                    self.watcher(state["database"], state["query"], False)
                elif not from_client and message[:1] == b"Z" and "query" in state:
                    self.watcher(state["database"], state.pop("query"), True)
                if not self._isolated:
                    target.sendall(message)
        with self._lock:
            self._hang_up(source)
            if not self._isolated:
                self._hang_up(target)
