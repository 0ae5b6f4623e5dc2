"""Line coverage of the core library, by gcov."""

import json
import os
import shutil
from collections import defaultdict
from pathlib import Path

from harness import TOP, Installation, Sandbox
from harness.installation import build_directory
from harness.system import make_server_directory, run


def instrument(sandbox: Sandbox) -> None:
    """Make later builds count lines, into a folder that the servers can write."""
    os.environ["COPT"] = f"{os.environ.get('COPT', '')} --coverage -O0 -U_FORTIFY_SOURCE"
    os.environ["GCOV_PREFIX"] = str(make_server_directory(sandbox.directory / "coverage"))


def measure(installation: Installation) -> dict[str, tuple[int, int]]:
    """For each source file, the lines that ran and the lines that could."""
    # The counters can only be read by the gcov of the compiler that the server names.
    gcov = next(installation.original_bindir.glob("*-gcov"), "gcov")
    folder = build_directory(installation.original_pg_config)
    counters = Path(os.environ["GCOV_PREFIX"]) / folder.relative_to("/")
    counts: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for notes in folder.rglob("*.gcno"):
        copy = counters / notes.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(notes, copy)
        for file in json.loads(run(gcov, "--json-format", "--stdout", copy))["files"]:
            source = Path(file["file"])
            if source.is_relative_to(TOP / "src") and source.exists():
                for line in file["lines"]:
                    counts[str(source.relative_to(TOP))][line["line_number"]] += line["count"]
    return {
        name: (sum(map(bool, lines.values())), len(lines)) for name, lines in sorted(counts.items())
    }
