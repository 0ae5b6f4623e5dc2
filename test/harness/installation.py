"""A private copy of a PostgreSQL installation, into which extensions can be installed.

PostgreSQL finds its files relative to its programs.  So the programs are copied, and the other
folders are mirrored with symbolic links, in the original's layout under a new root.
"""

import fcntl
import hashlib
import os
import shutil
import sys
from pathlib import Path

from .system import Failure, run

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD") or TOP / "build").resolve()

MIRRORED = ("--sharedir", "--pkglibdir", "--libdir", "--includedir", "--includedir-server")
PROGRAMS = ("postgres", "initdb", "psql", "pg_*", "pgbench", "vacuumdb")


def build_directory(pg_config: str, source: Path = TOP) -> Path:
    """Each server, source tree and set of compiler flags has a folder of its own."""
    identity = run(pg_config, "--version", "--bindir") + os.environ.get("COPT", "") + str(source)
    major = identity.split()[1].split(".")[0]
    return BUILD / f"pg{major}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


class Installation:
    """The copy, under root, of the installation that pg_config belongs to."""

    def __init__(self, pg_config: str, root: Path, source: Path = TOP) -> None:
        self.source = source
        self.original_pg_config = os.path.abspath(shutil.which(pg_config) or pg_config)
        self.root = root
        self.version = run(pg_config, "--version")
        self.original_bindir = Path(run(pg_config, "--bindir"))
        self.bindir = self._private(self.original_bindir)
        self.pg_config = self.bindir / "pg_config"

    def _private(self, path: Path) -> Path:
        return self.root / path.relative_to("/")

    def directory(self, option: str) -> Path:
        """Where the copy has what an option of pg_config, such as --sharedir, names."""
        return Path(run(self.pg_config, option))

    def create(self) -> None:
        """Copy the server, leaving out any ddl_sync that it has, and install the source's."""
        if not (self.original_bindir / "postgres").exists():
            raise Failure(f'no PostgreSQL server is installed in "{self.original_bindir}"')
        folders = [Path(line) for line in run(self.original_pg_config, *MIRRORED).splitlines()]
        folders += [folders[0] / "extension", folders[-1] / "extension", self.original_bindir]
        for folder in folders:
            self._private(folder).mkdir(parents=True, exist_ok=True)
        for pattern in PROGRAMS:
            for program in self.original_bindir.glob(pattern):
                shutil.copy(program, self.bindir)
        for folder in folders:
            for entry in folder.glob("*"):
                link = self._private(entry)
                if not entry.name.startswith("ddl_sync") and not os.path.lexists(link):
                    link.symlink_to(entry)
        if not self.directory("--sharedir").is_relative_to(self.root):
            self._rewrite_paths(set(folders))
        self.make("install", f"DESTDIR={self.root}")

    def _rewrite_paths(self, folders: set[Path]) -> None:
        """Move a conda build, which has lost the ability to relocate itself.

        conda writes the prefix into the programs when it installs them, and pads each path with
        zero bytes.  The longer paths of the copy fit into that padding.
        """
        for program in self.bindir.iterdir():
            if not program.is_symlink():
                image = program.read_bytes()
                for folder in folders:
                    new = bytes(self._private(folder)) + b"\0"
                    image = image.replace(bytes(folder).ljust(len(new), b"\0"), new)
                program.write_bytes(image)
        if not self.directory("--sharedir").is_relative_to(self.root):
            raise Failure(f'the server in "{self.original_bindir}" cannot be relocated')

    def make(self, *arguments: str, **environment: str) -> str:
        """Run the project's Makefile in this server's build folder."""
        folder = build_directory(self.original_pg_config, self.source)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "ddl_sync.so").exists():
                print(f"Building ddl_sync for {self.version}", file=sys.stderr)
            pg_config = f"PG_CONFIG={self.original_pg_config}"
            return self._make(self.source, folder, pg_config, *arguments, **environment)

    def add_library(self, source: Path) -> None:
        """Build a PGXS folder against this copy, as a third party would, and install it."""
        folder = self.root / "libraries" / source.name
        folder.mkdir(parents=True, exist_ok=True)
        source = source.resolve()
        variables = [f"PG_CONFIG={self.pg_config}", f"VPATH={source}", "with_llvm=no"]
        self._make(source, folder, *variables, "install")

    def _make(self, source: Path, folder: Path, *arguments: str, **environment: str) -> str:
        path = f"{self.original_bindir}{os.pathsep}{os.environ['PATH']}"
        command = ["make", "-s", f"-j{os.cpu_count()}", "-f", source / "Makefile", *arguments]
        return run(*command, cwd=folder, env={**os.environ, "PATH": path, **environment})

    def add_pgtap(self) -> None:
        """pgTAP is plain SQL, so a server that lacks it can use the files of a Debian package."""
        extensions = self.directory("--sharedir") / "extension"
        if (extensions / "pgtap.control").exists():
            return
        found = sorted(Path("/usr/share/postgresql").glob("*/extension/pgtap.control"))
        if not found:
            raise Failure(f"pgTAP is not installed for {self.version}")
        for file in found[-1].parent.glob("pgtap*"):
            shutil.copy(file, extensions)
