"""Running one pgTAP file with new nodes.  pg_prove calls this in place of psql.

Comments at the top of a file say what it needs besides the nodes "pub" and "sub":

    -- nodes: pub sub third
    -- set sub: shared_preload_libraries = ddl_sync
    -- library: test/example_adapter
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from .installation import TOP
from .node import TIMEOUT, Node
from .sandbox import Sandbox, pg_config_for, root_copy_settings
from .system import run

SERVER_VARIABLE = "DDL_SYNC_TAP_SERVER"


def start_tap_server(sandbox: Sandbox) -> Node:
    """Start the server on which the files themselves run."""
    sandbox.installation().add_pgtap()
    node = sandbox.node("tap", extension=False)
    here = Path(__file__).parent
    snapshot = (here / "snapshot.sql").read_text()
    run(*node.psql_command(), "-v", f"snapshot={snapshot}", "-f", here / "helpers.sql")
    os.environ[SERVER_VARIABLE] = shlex.join(node.psql_command())
    return node


def run_file() -> int:
    file = Path(sys.argv[-1])
    text = file.read_text()

    def directives(name: str) -> list[str]:
        return re.findall(rf"^-- {name}: (.*)", text, re.M)

    with Sandbox(file.stem) as sandbox:
        for name in (directives("nodes") or ["pub sub"])[0].split():
            for library in directives("library"):
                sandbox.add_library(TOP / library, pg_config_for(name))
            settings = dict(line.split(" = ", 1) for line in directives(f"set {name}"))
            if "publish_via_partition_root" in text:
                settings = root_copy_settings(name) | settings
            node = sandbox.node(name, settings)
            exports = (
                f"export {key}={shlex.quote(value)}\n" for key, value in node.environment().items()
            )
            (node.directory / "environment").write_text("".join(exports))
        options = f"-c tap.directory={sandbox.directory} -c tap.timeout={TIMEOUT}s"

        # A query that a node never answers must fail the file, and not hold up the whole suite.
        options += f" -c statement_timeout={5 * TIMEOUT}s"
        psql = [*shlex.split(os.environ[SERVER_VARIABLE]), "-v", f"top={TOP}", *sys.argv[1:]]
        return subprocess.call(psql, env={**os.environ, "PGOPTIONS": options})
