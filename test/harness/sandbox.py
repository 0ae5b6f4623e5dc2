"""A temporary folder with installations and servers in it, which all go when it is closed.

The folder is outside the source tree, which the servers' account may be unable to read.  A
sandbox that is opened by a child process lies inside its parent's, and shares the installations
and the output of initdb with it.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import shlex
import shutil
import signal
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from .installation import BUILD, TOP, Installation
from .node import SETTINGS, TIMEOUT, Node, wait_until
from .system import STOP_SIGNALS, Failure, make_server_directory, run

PARENT_VARIABLE = "DDL_SYNC_SANDBOX"
CRASH = re.compile(
    r"^.*(?:TRAP: |PANIC: |was terminated by signal (?!9)"
    r"|VALGRIND-ERROR-BEGIN|: runtime error: |you don't own a lock).*",
    re.M,
)


def pg_config_for(node: str) -> str:
    """Nodes whose name begins with "sub" may be of another major version."""
    other = os.environ.get("SUBSCRIBER_PG_CONFIG") if node.startswith("sub") else None
    return other or os.environ.get("PG_CONFIG") or "pg_config"


def root_copy_settings(node: str) -> dict[str, str]:
    """What a node needs for 19 to copy its partitioned tables; see src/statements/root_copy.c."""

    def major(name: str) -> int:
        return int(re.search(r"\d+", run(pg_config_for(name), "--version"))[0])

    is_needed = major(node) < 17 and max(major("pub"), major("sub")) >= 19
    return {"shared_preload_libraries": "ddl_sync"} if is_needed else {}


def _alive(pid: int) -> bool:
    try:
        return "Z" not in Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return False


def _stop_postmaster(pid_file: Path) -> None:
    with contextlib.suppress(OSError, ValueError):
        pid = int(pid_file.read_text().partition("\n")[0])
        # A stale file may name a process that is not ours.
        if Path(f"/proc/{pid}/cwd").resolve() == pid_file.parent:
            if "GCOV_PREFIX" in os.environ:
                # Only a process that exits in good order writes its coverage counters.
                os.kill(pid, signal.SIGINT)
                with contextlib.suppress(Failure):
                    wait_until(lambda: not _alive(pid), "a fast shutdown", timeout=3)
            os.kill(pid, signal.SIGQUIT)
            wait_until(lambda: not _alive(pid), f"the server in {pid_file.parent} to stop")


class Sandbox:
    """Use in a with statement.  The servers' logs are kept in BUILD/log/<name>."""

    def __init__(self, name: str) -> None:
        self.logs = BUILD / "log" / name
        self.nodes: list[Node] = []
        self._parent = os.environ.get(PARENT_VARIABLE)

    def __enter__(self) -> "Sandbox":
        self.directory = Path(tempfile.mkdtemp(prefix="ddl_sync.", dir=self._parent)).resolve()
        self.directory.chmod(0o755)
        self._shared = Path(os.environ.setdefault(PARENT_VARIABLE, str(self.directory)))
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            crashes = self._close()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        if crashes and error_type is None:
            raise Failure(
                "\n".join([f"a server crashed or misused memory; see {self.logs}", *crashes[:5]])
            )

    def _close(self) -> list[str]:
        for folder, subfolders, files in os.walk(self.directory):
            if "postmaster.pid" in files:
                subfolders.clear()
                _stop_postmaster(Path(folder, "postmaster.pid"))
        crashes = []
        for node in self.nodes:
            if node.log.exists():
                self.logs.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(node.log, self.logs / f"{node.name}.log")
                crashes += CRASH.findall(node.log.read_text(errors="replace"))
        shutil.rmtree(self.directory, ignore_errors=True)
        if not self._parent:
            del os.environ[PARENT_VARIABLE]
        return crashes

    @contextlib.contextmanager
    def _once(self, name: str) -> Iterator[bool]:
        """Yield whether the caller is the one to prepare something that is shared."""
        with (self._shared / f"{name}.lock").open("a") as marker:
            fcntl.flock(marker, fcntl.LOCK_EX)
            first = os.fstat(marker.fileno()).st_size == 0
            yield first
            marker.write("ready\n")

    def installation(self, pg_config: str | None = None, source: Path = TOP) -> Installation:
        """The private copy of a server, by default PG_CONFIG's, with source's ddl_sync."""
        pg_config = pg_config or pg_config_for("pub")
        identity = run(pg_config, "--bindir") + str(source)
        name = "install-" + hashlib.sha256(identity.encode()).hexdigest()[:8]
        installation = Installation(pg_config, self._shared / name, source)
        with self._once(name) as first:
            if first:
                shutil.rmtree(installation.root, ignore_errors=True)
                installation.create()
        return installation

    def add_library(self, source: Path, pg_config: str | None = None) -> None:
        """Build the PGXS folder source against a private installation, and install it there."""
        installation = self.installation(pg_config)
        with self._once(f"{installation.root.name}-library-{source.name}") as first:
            if first:
                installation.add_library(source)

    def node(
        self,
        name: str,
        settings: Mapping[str, object] | None = None,
        *,
        pg_config: str | None = None,
        extension: bool = True,
        source: Path = TOP,
    ) -> Node:
        """Start a new server; unless told otherwise, create ddl_sync in its database "postgres"."""
        installation = self.installation(pg_config or pg_config_for(name), source)
        node = Node(installation, make_server_directory(self.directory / name))
        self.nodes.append(node)

        # One template for each name, so that nodes have distinct system identifiers.
        template = self._shared / f"{installation.root.name}-{name}"
        with self._once(template.name) as first:
            if first:
                make_server_directory(template)
                node.as_owner(
                    "initdb",
                    "-NU",
                    "postgres",
                    "-A",
                    "trust",
                    "-E",
                    "UTF8",
                    "--no-locale",
                    template,
                )
        node.as_owner("cp", "-a", template, node.data)
        node.configure({**SETTINGS, "unix_socket_directories": node.directory, **(settings or {})})
        self._write_start_script(node)
        shutil.copy(TOP / "test/harness/dump-entries", node.directory)
        node.start()
        if extension:
            node.sql("CREATE EXTENSION ddl_sync")
        return node

    def install_this_tree(self, node: Node) -> None:
        """Restart a node of another release with this tree's library and scripts."""
        node.stop()
        node.installation = self.installation(node.installation.original_pg_config)
        self._write_start_script(node)
        node.start()

    def _write_start_script(self, node: Node) -> None:
        """The pgTAP helpers restart a server with this script too."""
        bindir = node.installation.bindir
        command = [
            bindir / "pg_ctl",
            "start",
            "-s",
            "-t",
            str(TIMEOUT),
            "-D",
            node.data,
            "-l",
            node.log,
        ]
        if os.environ.get("VALGRIND") and node.name != "tap":
            suppressions = shutil.copy(TOP / "test/harness/valgrind.supp", node.directory)
            valgrind = ["valgrind", "--quiet", "--leak-check=no", f"--suppressions={suppressions}"]
            valgrind += [
                "--error-markers=VALGRIND-ERROR-BEGIN,VALGRIND-ERROR-END",
                bindir / "postgres",
            ]
            command += ["-p", _write_script(node.directory / "postgres", valgrind)]
        if node.name != "tap":
            # A server takes this for its own default, and would read a table's copy in it.
            command = ["env", "-u", "PGCLIENTENCODING", *command]
        _write_script(node.directory / "start", command)


def _write_script(path: Path, command: list[str | Path]) -> Path:
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)
    return path
