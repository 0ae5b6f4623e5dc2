#!/usr/bin/env python3
"""diff() finds every difference and no other, and its fixes mend them.

A random schema with every class of object is streamed into one database and copied into another,
and diff() must find nothing.  Then, one property at a time, the subscriber's object is made anew
with another value.  diff() must find that, and nothing once its fixes have run.

SEEDS (such as 7 or 1-30) fixes the schemas.  CHANGES is how many properties are changed for each
seed, or "all".  With SUBSCRIBER_PG_CONFIG the subscriber is of another major.
"""

import os
import random

import definitions

from harness import Sandbox, main, seeds
from harness.tap import Tap

CHANGES = os.environ.get("CHANGES") or "60"
ROLES = 'CREATE ROLE alice; CREATE ROLE "Bob"; CREATE ROLE carol'
# PostgreSQL 14 gives this schema another owner and other privileges than later majors do.
SAME_START = """ALTER SCHEMA public OWNER TO postgres; REVOKE CREATE ON SCHEMA public FROM PUBLIC"""
DIFF = "SELECT object, publisher, subscriber FROM ddl_sync.diff('sub')"
# pg_dump leaves this out, so that a copy really differs.
NOT_DUMPED = "triggers of table constraint %"

# Returns what is wrong with diff() after a change, or null, and takes the change back.
# One fix may need another to run first, so they run in rounds.
TRY = """
    CREATE FUNCTION pg_temp.try(change text, may_lose bool) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE
        found record;
        problem text;
        story text := '';
    BEGIN
        EXECUTE change;
        FOR round IN 1..4 LOOP
            problem := NULL;
            FOR found IN SELECT * FROM ddl_sync.diff('sub') LOOP
                story := concat(story, E'\\n', found);
                IF found.fix IS NULL AND may_lose THEN
                    RAISE 'no fix' USING ERRCODE = 'P0100';
                END IF;
                problem := 'it is not mended';
                BEGIN
                    EXECUTE found.fix;
                EXCEPTION WHEN OTHERS THEN
                    story := concat(story, E'\\n', SQLERRM);
                END;
            END LOOP;
            EXIT WHEN problem IS NULL;
        END LOOP;
        IF story = '' THEN
            problem := 'it is not found';
        END IF;
        RAISE 'done' USING ERRCODE = 'P0101';
    EXCEPTION
        WHEN SQLSTATE 'P0100' THEN RETURN NULL;
        WHEN SQLSTATE 'P0101' THEN RETURN problem || story;
    END $$;
"""


def literal(text):
    return "'" + text.replace("'", "''") + "'"


def subscribe(pub, sub, source, database, options=""):
    sub.sql(f"CREATE DATABASE {database}")
    sub.sql(
        f"""CREATE EXTENSION ddl_sync;
            CREATE SUBSCRIPTION sub CONNECTION '{pub.conninfo} dbname={source}' PUBLICATION pub
            WITH (ddl = 'all', on_drift = 'stop', slot_name = {database} {options})""",
        database,
    )


def try_changes(sub, database, changes, rng):
    """Return a line for each change that diff() does not find or mend."""
    script = [TRY, "SET client_min_messages = error;"]
    for instance, number in changes:
        chosen = instance.with_other(number, rng)
        was, now = (instance.alternatives[number][c[number]] for c in (instance.chosen, chosen))
        what = literal(f"{instance.name}, from «{was}» to «{now}»: ")
        change = literal(instance.drop() + instance.create(chosen))
        call = f"pg_temp.try({change}, {number in instance.template.lossy})"
        script.append(f"SELECT {what} || problem FROM {call} problem WHERE problem IS NOT NULL;")
    return sub.sql("\n".join(script), database).splitlines()


def run_seed(tap, pub, sub, seed):
    rng = random.Random(seed)
    source, streamed, copied = (f"{name}_{seed}" for name in ("source", "streamed", "copied"))
    has_icu = "SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu')"
    without = () if pub.sql(has_icu) == sub.sql(has_icu) == "t" else ("ICU collation",)
    instances = definitions.instances(seed, without)

    pub.sql(f"CREATE DATABASE {source}")
    pub.sql(
        "CREATE EXTENSION ddl_sync; CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')",
        source,
    )
    subscribe(pub, sub, source, streamed)
    pub.sql("\n".join(instance.create() for instance in instances), source)
    sub.catch_up(pub, streamed)
    tap.empty(sub.sql(DIFF, streamed).splitlines(), f"seed {seed}: a streamed schema is the same")

    subscribe(pub, sub, source, copied, ", copy_schema = true")
    sub.catch_up(pub, copied)
    sub.sql(
        f"SELECT fix FROM ddl_sync.diff('sub') WHERE object LIKE '{NOT_DUMPED}' \\gexec", copied
    )
    tap.empty(sub.sql(DIFF, copied).splitlines(), f"seed {seed}: and so is a copied one")

    changes = [(each, number) for each in instances for number in range(len(each.chosen))]
    if CHANGES != "all":
        changes = rng.sample(changes, min(int(CHANGES), len(changes)))
    problems = try_changes(sub, rng.choice([streamed, copied]), changes, rng)
    tap.ok(
        not problems,
        f"seed {seed}: {len(changes)} changes are found and mended",
        "\n".join(problems),
    )
    for database in (streamed, copied):
        sub.sql("DROP SUBSCRIPTION sub", database)


def test():
    chosen = seeds("1-2")
    with Sandbox("definitions") as sandbox:
        pub, sub = sandbox.node("pub"), sandbox.node("sub")
        tap = Tap(3 * len(chosen))
        for node in (pub, sub):
            node.sql(f"{ROLES}; {SAME_START}", "template1")
        for seed in chosen:
            run_seed(tap, pub, sub, seed)
    return tap.status


main(test)
