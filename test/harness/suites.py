"""Finding and running the suites.  Each test file leaves its TAP output in BUILD/results."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from .installation import BUILD, TOP, build_directory
from .pgtap import start_tap_server
from .sandbox import Sandbox, pg_config_for
from .system import Failure

RESULTS = BUILD / "results"
SUITES = {"regress": "test/sql/*.sql", "load": "test/load/test_*.py", "pgtap": "test/pgtap/*.sql"}
JOBS = min(os.cpu_count() or 1, 4)


def find_files(names: list[str]) -> list[Path]:
    """The files, relative to the top, that the names of suites or files stand for."""
    files = []
    for name in names or SUITES:
        if name in SUITES:
            files += sorted(TOP.glob(SUITES[name]))
        elif Path(name).is_file():
            files.append(Path(name).resolve())
        else:
            raise Failure(f'"{name}" is neither a file nor one of the suites {", ".join(SUITES)}')
    return [file.relative_to(TOP) if file.is_relative_to(TOP) else file for file in files]


def _run_regress(sandbox: Sandbox, files: list[Path]) -> list[Path]:
    node = sandbox.node("regress", extension=False)
    output = build_directory(node.installation.original_pg_config) / "build/regress/out"
    shutil.rmtree(output, ignore_errors=True)
    failed = []
    for file in files:
        try:
            node.installation.make("installcheck", f"REGRESS={file.stem}", **node.environment())
            outcome = "ok"
        except Failure as error:
            diffs = output / "regression.diffs"
            print(diffs.read_text() if diffs.exists() else error)
            failed.append(file)
            outcome = "not ok"
        print(f"pg_regress {file} .. {outcome}")
        (RESULTS / file).parent.mkdir(parents=True, exist_ok=True)
        (RESULTS / file).write_text(f"1..1\n{outcome} 1 - the output is as expected\n")
    return failed


def _prove(sandbox: Sandbox, files: list[Path], options: list[str]) -> list[Path]:
    sandbox.installation(pg_config_for("sub"))
    if any(file.suffix == ".sql" for file in files):
        start_tap_server(sandbox)
    command = ["pg_prove", "--norc", "--ext", ".sql", "--psql-bin", TOP / "test/harness/psql"]
    command += ["--source", "Executable", "--failures", "--comments", "--timer", *options, *files]
    variables = {"PERL_TEST_HARNESS_DUMP_TAP": str(RESULTS), "PYTHONPATH": str(TOP / "test")}
    named = []
    with subprocess.Popen(
        command, cwd=TOP, env=os.environ | variables, stdout=subprocess.PIPE, errors="replace"
    ) as prove:
        for line in prove.stdout:
            print(line, end="")
            named += map(Path, re.findall(r"^(\S+) +\(Wstat: ", line))
    return [] if prove.returncode == 0 else named or files


def run_files(files: list[Path], prove_options: list[str]) -> list[Path]:
    """Run the files, and return those that failed."""
    for file in files:
        if not file.is_absolute():
            (RESULTS / file).unlink(missing_ok=True)
    regress = [file for file in files if file.match(SUITES["regress"])]
    others = [file for file in files if file not in regress]
    with Sandbox("suites") as sandbox:
        sandbox.installation()
        failed = _run_regress(sandbox, regress) if regress else []
        return failed + (_prove(sandbox, others, prove_options) if others else [])
