"""The source of earlier releases, which the tests of updates build and run.

A release is unpacked from the git history once, into BUILD.  Its objects are kept there too, so it
is compiled once for each server.
"""

import fcntl
import re
import shutil
import tempfile
from pathlib import Path

from .installation import BUILD, TOP
from .sandbox import pg_config_for
from .system import Failure, run

COMMITS = {
    "1.0": "6b20c6ac813c9fa822c706735822e238bd7ac63f",
    "1.1": "42114c825df17aa4f5326bd9a7aad271709f7a76",
}
NEWEST_MAJOR = 18


def why_no_releases() -> str | None:
    """Why the releases cannot be built here, or None if they can.

    A source archive and a shallow clone lack their commits.
    """
    for node in ("pub", "sub"):
        if int(re.findall(r"\d+", run(pg_config_for(node), "--version"))[0]) > NEWEST_MAJOR:
            return f"the releases support PostgreSQL up to {NEWEST_MAJOR}"
    try:
        for commit in COMMITS.values():
            run("git", "cat-file", "-e", f"{commit}^{{commit}}", cwd=TOP)
    except Failure:
        return "git does not have the releases' commits here"
    return None


def released_source(version: str) -> Path:
    """The folder with a release's source, for Sandbox.node()."""
    source = BUILD / f"release-{version}"
    BUILD.mkdir(parents=True, exist_ok=True)
    # Test files that run at the same time may ask for the same release.
    with (BUILD / "releases.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not source.exists():
            with tempfile.TemporaryDirectory(dir=BUILD) as draft:
                archive = Path(draft, "release.tar")
                commit = COMMITS[version]
                run("git", "archive", "--prefix=source/", f"--output={archive}", commit, cwd=TOP)
                shutil.unpack_archive(archive, draft)
                Path(draft, "source").rename(source)
    return source
