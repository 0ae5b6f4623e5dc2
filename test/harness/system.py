"""Running programs, as the caller or as the account that owns the servers."""

import os
import pwd
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Failure(Exception):
    """An error that is reported without a traceback."""


def server_account() -> dict[str, Any]:
    """Arguments for subprocess that drop root, which PostgreSQL refuses to run as."""
    if os.geteuid() != 0:
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def make_server_directory(path: Path) -> Path:
    """Create a folder that only the servers' account, and root, can enter."""
    path.mkdir(mode=0o700)
    if account := server_account():
        os.chown(path, account["user"], account["group"])
    return path


def run(*command: str | Path, **options: Any) -> str:
    """Run a program and return what it printed; a non-zero exit status is a Failure."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    except FileNotFoundError as error:
        raise Failure(f'cannot run "{words[0]}": {error.strerror}') from None
    if done.returncode != 0:
        raise Failure(f"{shlex.join(words)} failed:\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout.removesuffix("\n")


def main(function: Callable[[], int]) -> NoReturn:
    """Run a script so that a signal unwinds it, and no libpq variable leads to another server."""

    def stop(number: int, _frame: object) -> NoReturn:
        for other in STOP_SIGNALS:
            signal.signal(other, lambda *_: None)
        sys.exit(128 + number)

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    for name in list(os.environ):
        if name.startswith("PG") and name != "PG_CONFIG":
            del os.environ[name]
    for name in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "LANGUAGE"):
        os.environ.pop(name, None)
    os.environ.update(LC_ALL="C", PGCLIENTENCODING="UTF8")
    os.umask(0o022)
    sys.stdout.reconfigure(line_buffering=True)
    try:
        sys.exit(function())
    except Failure as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")


def seeds(default: str) -> range:
    """The seeds that SEEDS asks for, as one number or as a range such as 1-30."""
    first, _, last = (os.environ.get("SEEDS") or default).partition("-")
    return range(int(first), int(last or first) + 1)
