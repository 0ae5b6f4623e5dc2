"""Finding and running the suites.  Each test file leaves its TAP output in BUILD/results."""

import os
import shutil
import subprocess
from pathlib import Path

from .installation import BUILD, TOP, build_directory
from .pgtap import start_tap_server
from .sandbox import Sandbox, pg_config_for
from .system import Failure

RESULTS = BUILD / "results"
SUITES = {"regress": "test/sql/*.sql", "pgtap": "test/pgtap/*.sql", "load": "test/load/test_*.py"}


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


def _run_regress(sandbox: Sandbox, files: list[Path]) -> bool:
    node = sandbox.node("regress", extension=False)
    installation = node.installation
    names = " ".join(file.stem for file in files)
    output = build_directory(installation.original_pg_config) / "build/regress/out"
    shutil.rmtree(output, ignore_errors=True)
    passed = True
    try:
        print(installation.make("installcheck", f"REGRESS={names}", **node.environment()))
    except Failure as error:
        passed = False
        diffs = output / "regression.diffs"
        print(error, diffs.read_text() if diffs.exists() else "", sep="\n")
    for file in files:
        got, expected = output / "results" / f"{file.stem}.out", TOP / "expected" / f"{file.stem}.out"
        same = got.exists() and expected.exists() and got.read_bytes() == expected.read_bytes()
        (RESULTS / file).parent.mkdir(parents=True, exist_ok=True)
        (RESULTS / file).write_text(f"1..1\n{'ok' if same else 'not ok'} 1 - output is as expected\n")
    return passed


def _prove(sandbox: Sandbox, files: list[Path], options: list[str]) -> bool:
    sandbox.installation(pg_config_for("sub"))
    if any(file.suffix == ".sql" for file in files):
        start_tap_server(sandbox)
    command = ["pg_prove", "--norc", "--ext", ".sql", "--psql-bin", TOP / "test/harness/psql"]
    command += ["--source", "Executable", "--failures", "--comments", "--timer", *options, *files]
    environment = {**os.environ, "PERL_TEST_HARNESS_DUMP_TAP": str(RESULTS), "PYTHONPATH": str(TOP / "test")}
    return subprocess.call(command, cwd=TOP, env=environment) == 0


def run_files(files: list[Path], prove_options: list[str]) -> bool:
    """Run the files, and return whether all passed."""
    for file in files:
        if not file.is_absolute():
            (RESULTS / file).unlink(missing_ok=True)
    regress = [file for file in files if file.match(SUITES["regress"])]
    others = [file for file in files if file not in regress]
    with Sandbox("suites") as sandbox:
        sandbox.installation()
        passed = not regress or _run_regress(sandbox, regress)
        return (not others or _prove(sandbox, others, prove_options)) and passed
