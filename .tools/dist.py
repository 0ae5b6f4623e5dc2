#!/usr/bin/env python3
"""Write the PGXN archive of the last commit, after checking its META.json."""

import json
import re
from typing import Any

from harness import BUILD, TOP, Failure, main
from harness.system import run

REQUIRED_KEYS = ("abstract", "license", "maintainer", "meta-spec", "name", "provides", "version")


def git(*arguments: str) -> str:
    return run("git", *arguments, cwd=TOP)


def check(meta: dict[str, Any]) -> None:
    if missing := [key for key in REQUIRED_KEYS if key not in meta]:
        raise Failure(f"META.json lacks {', '.join(missing)}")
    version, extension = meta["version"], meta["provides"]["ddl_sync"]
    if not re.fullmatch(r"\d+\.\d+\.\d+", version) or extension["version"] != version:
        raise Failure("META.json needs one version, of the form X.Y.Z")
    if f"default_version = '{version.rpartition('.')[0]}'" not in git(
        "show", "HEAD:ddl_sync.control"
    ):
        raise Failure(f"ddl_sync.control does not match version {version}")
    if not git("show", "HEAD:debian/changelog").startswith(f"ddl-sync ({version}-"):
        raise Failure(f"debian/changelog does not match version {version}")
    for file in (extension["file"], extension["docfile"]):
        if not git("ls-tree", "HEAD", file):
            raise Failure(f'META.json names "{file}", which is not committed')


def dist() -> int:
    if not (TOP / ".git").exists():
        raise Failure("an archive can only be made from a git checkout")
    meta = json.loads(git("show", "HEAD:META.json"))
    check(meta)
    if git("status", "--porcelain", "--untracked-files=no"):
        print("Changes that are not committed are left out.")
    name = f"{meta['name']}-{meta['version']}"
    BUILD.mkdir(parents=True, exist_ok=True)
    git("archive", f"--prefix={name}/", f"--output={BUILD / name}.zip", "HEAD")
    print(f"{BUILD / name}.zip")
    return 0


main(dist)
