#!/usr/bin/env python3
"""The released SQL scripts never change, and an update gives what CREATE EXTENSION gives."""

import hashlib

from harness import TOP, Sandbox, main
from harness.releases import COMMITS, released_source, why_no_releases
from harness.tap import Tap

# The first half of each script's SHA-256.  Databases have run these scripts, and would never see a
# change to one.  Add to the list at each release.
RELEASED_SCRIPTS = {
    "ddl_sync--1.0.sql": "a28b6c13b02054bf84da4fe2bd36b3f6",
    "ddl_sync--1.0--1.1.sql": "2c78e5ba7be5f8f9609a47a9f6609d00",
    "src/babelfish/ddl_sync_babelfish--1.0.sql": "8401ddb7bec101d6cb3913a97107fe9c",
    "src/babelfish/ddl_sync_babelfish--1.0--1.1.sql": "70ef9cfb6dc423592265ff7beee924a3",
    "src/ivorysql/ddl_sync_ivorysql--1.1.sql": "f99c85b6b1b74401a4b1ab81925e5225",
}


def objects(node, database):
    query = (TOP / "test/harness/extension_objects.sql").read_text()
    return set(node.sql(query, database).splitlines())


def compare_with_fresh(tap, release):
    with Sandbox(f"scripts-{release}") as sandbox:
        node = sandbox.node("pub", source=released_source(release))
        old = objects(node, "postgres")
        sandbox.install_this_tree(node)
        node.sql("ALTER EXTENSION ddl_sync UPDATE; CREATE DATABASE fresh")
        node.sql("CREATE EXTENSION ddl_sync", "fresh")
        updated, fresh = objects(node, "postgres"), objects(node, "fresh")
    tap.ok(bool(updated - old), f"the update from {release} changes the extension's objects")
    tap.empty(
        [
            f"only {'after the update' if line in updated else 'in a fresh database'}: {line}"
            for line in sorted(updated ^ fresh)
        ],
        "into those that CREATE EXTENSION makes",
    )


def test():
    reason = why_no_releases()
    releases = [] if reason else COMMITS
    tap = Tap(len(RELEASED_SCRIPTS) + 2 * len(releases))
    for name, checksum in RELEASED_SCRIPTS.items():
        found = hashlib.sha256((TOP / name).read_bytes()).hexdigest()[:32]
        tap.equal(found, checksum, f"{name} is as it was released")
    if reason:
        tap.note(f"The updates were left out: {reason}.")
    for release in releases:
        compare_with_fresh(tap, release)
    return tap.status


main(test)
