"""Run the suites with coverage, and write report.md and junit.xml to the build folder."""

import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from harness import BUILD, TOP, Failure, Sandbox, main
from harness.suites import JOBS, find_files, run_files

from . import coverage
from .results import Assertion, read_results

Results = dict[Path, list[Assertion]]


def read_requirements() -> dict[str, list[Path]]:
    requirements = {}
    for line in (TOP / "test/promises.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            text, _, names = line.rpartition(" | ")
            requirements[text] = [Path("test", name) for name in names.split()]
    named = {file for files in requirements.values() for file in files}
    if missing := sorted(str(file) for file in named if not (TOP / file).exists()):
        raise Failure(f"test/promises.txt names {', '.join(missing)}, which does not exist")
    if unlisted := [file for file in find_files([]) if file not in named]:
        requirements["(Tests that test/promises.txt does not list)"] = unlisted
    return requirements


def tally(assertions: list[Assertion]) -> str:
    counts = Counter(assertion.outcome for assertion in assertions)
    return ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())) or "not run"


def verdict(files: list[Path], results: Results) -> str:
    outcomes = {assertion.outcome for file in files for assertion in results.get(file, [])}
    if "failed" in outcomes:
        return "**failed**"
    if "passed" not in outcomes:
        return "not run"
    return "passed" if all(file in results for file in files) else "passed in part"


def markdown(
    version: str,
    requirements: dict[str, list[Path]],
    results: Results,
    lines: dict[str, tuple[int, int]],
) -> str:
    def share(ran: int, total: int) -> str:
        return f"{ran / total:.1%} ({ran} of {total})"

    total = share(*map(sum, zip(*lines.values(), strict=True)))
    left_out = [f"`{file}`" for file in find_files([]) if file not in results]
    text = [
        "# ddl_sync test report\n",
        f"- Server: {version}",
        f"- Assertions: {tally([each for file in results.values() for each in file])}",
        f"- Line coverage of the core library: {total}",
        f"- Left out: {', '.join([*left_out, '`make test-tsql`', '`make test-oracle`'])}",
        "\n## Requirements\n\n| Requirement | Result | Tests |\n|---|---|---|",
    ]
    for requirement, files in requirements.items():
        tests = "<br>".join(f"`{file}`: {tally(results.get(file, []))}" for file in files)
        text.append(f"| {requirement} | {verdict(files, results)} | {tests} |")
    failures = [
        f"- `{file}`: {assertion.description}"
        for file, assertions in results.items()
        for assertion in assertions
        if assertion.outcome == "failed"
    ]
    if failures:
        text += ["\n## Failures\n", *failures]
    text.append("\n## Line coverage\n\n| File | Lines that ran |\n|---|---|")
    text += [f"| `{name}` | {share(*counts)} |" for name, counts in lines.items()]
    return "\n".join(text) + "\n"


def junit(results: Results) -> ElementTree.ElementTree:
    def legal(text: str) -> str:
        return re.sub(r"[\x00-\x08\x0b-\x1f]", "?", text)

    root = ElementTree.Element("testsuites", name="ddl_sync")
    for file, assertions in results.items():
        counts = Counter(assertion.outcome for assertion in assertions)
        suite = ElementTree.SubElement(
            root, "testsuite", name=str(file), tests=str(len(assertions))
        )
        suite.attrib.update(failures=str(counts["failed"]), skipped=str(counts["skipped"]))
        for number, assertion in enumerate(assertions, 1):
            name = f"{number} - {legal(assertion.description)}"
            case = ElementTree.SubElement(suite, "testcase", classname=str(file), name=name)
            if tag := {"failed": "failure", "skipped": "skipped"}.get(assertion.outcome):
                ElementTree.SubElement(case, tag).text = legal(assertion.detail)
    ElementTree.indent(root)
    return ElementTree.ElementTree(root)


def report() -> int:
    requirements = read_requirements()
    files = find_files(sys.argv[1:])
    with Sandbox("report") as sandbox:
        coverage.instrument(sandbox)
        failed = run_files(files, [f"--jobs={JOBS}"])
        installation = sandbox.installation()
        lines = coverage.measure(installation)
    results = {file: read_results(file, file not in failed) for file in files}

    text = markdown(installation.version, requirements, results, lines)
    (BUILD / "report.md").write_text(text)
    junit(results).write(BUILD / "junit.xml", encoding="utf-8", xml_declaration=True)
    print(f"\n{text.partition('## ')[0]}Wrote {BUILD / 'report.md'} and {BUILD / 'junit.xml'}")
    return 1 if failed else 0


main(report)
