"""Seeded statements for connections that share all their objects.

Names come from small pools, and no model of the schema is kept, so many statements fail on the
publisher.  Every table has the columns id and v, and may have c0, c1 and m (an enum) or r (a
composite type).
"""

import random

SCHEMAS = 3
FUNCTION = "FUNCTION {s}.f(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 % 1000 + {n}"
PARTITION = "{s}.p{k} PARTITION OF {s}.root FOR VALUES FROM ({k}00) TO ({k}99)"

# (weight, statement); {s} and {z} are schemas, and {t} and {u} are tables.
ROWS = [
    (14, "INSERT INTO {t} (id, v) VALUES ({n}, {n}), ({n} + 1, {k}) ON CONFLICT DO NOTHING"),
    (2, "INSERT INTO {t} (id, v) SELECT generate_series(0, 999), 0 ON CONFLICT DO NOTHING"),
    (5, "UPDATE {t} SET v = {n} WHERE id % 11 = {k}"),
    (2, "DELETE FROM {t} WHERE id % 7 = {k}"),
    (7, "INSERT INTO {s}.root (id, v) VALUES ({k}00 + {n} % 99, {n}) ON CONFLICT DO NOTHING"),
    (1, "TRUNCATE {t} CASCADE"),
]
TABLES = [
    (4, "CREATE TABLE {t} (id int PRIMARY KEY, v int)"),
    (1, "CREATE TABLE {t} AS SELECT id, v FROM {u} \\; ALTER TABLE {t} ADD PRIMARY KEY (id)"),
    (1, "DROP TABLE {t} CASCADE"),
    (1, "ALTER TABLE {t} RENAME TO t{k}"),
    (2, "ALTER TABLE {t} ADD {c} int DEFAULT {n}"),
    (2, "ALTER TABLE {t} DROP {c}"),
    (2, "ALTER TABLE {t} ALTER v TYPE {integer} USING v + 1"),
    (1, "ALTER TABLE {t} ALTER id TYPE {integer}"),
    (1, "ALTER TABLE {t} ADD FOREIGN KEY (id) REFERENCES {u} ON DELETE CASCADE"),
    (2, "CREATE INDEX i{n} ON {t} (v)"),
    (1, "ALTER TABLE {s}.t0 ADD CONSTRAINT known CHECK (id IS NOT NULL) NOT VALID"),
    (2, "ALTER TABLE {s}.t0 VALIDATE CONSTRAINT known"),
    (2, "GRANT SELECT ON {t} TO {role}"),
    (2, "REVOKE SELECT ON {t} FROM {role}"),
    (1, "COMMENT ON TABLE {t} IS '{n}'"),
    (3, f"CREATE TABLE {PARTITION}"),
    (1, "ALTER TABLE {s}.root DETACH PARTITION {s}.p{k}"),
    (2, "ALTER TABLE {s}.root ATTACH PARTITION {s}.p{k} FOR VALUES FROM ({k}00) TO ({k}99)"),
    (1, "ALTER TABLE {s}.root ALTER v TYPE {integer} USING v + 1"),
    (2, "ALTER PUBLICATION pub SET (publish_via_partition_root = {boolean})"),
]
# For a publication of all tables, which carries every kind of object.
OBJECTS = [
    (
        2,
        "ALTER SCHEMA {s} RENAME TO x \\; ALTER SCHEMA {z} RENAME TO {s} "
        "\\; ALTER SCHEMA x RENAME TO {z}",
    ),
    (3, f"CREATE OR REPLACE {FUNCTION}"),
    (1, "ALTER FUNCTION {s}.f RENAME TO g"),
    (1, "DROP FUNCTION IF EXISTS {s}.f, {s}.g CASCADE"),
    (3, "ALTER TABLE {t} ALTER v TYPE int USING {s}.f(v::int)"),
    (2, "ALTER TABLE {t} ADD {c} int DEFAULT {s}.f({n})"),
    (2, "ALTER TABLE {t} ADD {c} {s}.amount"),
    (2, "ALTER DOMAIN {s}.amount SET DEFAULT {n}"),
    (3, "ALTER TABLE {t} ADD m {s}.mood DEFAULT 'l{k}'"),
    (3, "ALTER TYPE {s}.mood RENAME VALUE 'l{k}' TO 'l{j}'"),
    (1, "ALTER TYPE {s}.mood RENAME TO humour \\; CREATE TYPE {s}.mood AS ENUM ('l0', 'l1')"),
    (1, "DROP TYPE {s}.humour CASCADE"),
    (2, "ALTER TABLE {t} ADD r {s}.pair \\; UPDATE {t} SET r.a = id"),
    (1, "ALTER TYPE {s}.pair ADD ATTRIBUTE b int"),
    (1, "ALTER TYPE {s}.pair DROP ATTRIBUTE b"),
    (1, "ALTER TABLE {t} SET SCHEMA {z}"),
    (2, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}"),
    (2, "ALTER DEFAULT PRIVILEGES REVOKE SELECT ON TABLES FROM {role}"),
    (1, "ALTER DEFAULT PRIVILEGES IN SCHEMA {s} GRANT INSERT ON TABLES TO {role}"),
]
# For a publication that starts with no table of the workload.
MEMBERSHIP = [
    (3, "ALTER PUBLICATION pub ADD TABLE {t}"),
    (2, "ALTER PUBLICATION pub ADD TABLE {s}.root"),
    (2, "ALTER PUBLICATION pub ADD TABLES IN SCHEMA {s}"),
    (1, "ALTER PUBLICATION pub DROP TABLE {t}"),
    (1, "ALTER PUBLICATION pub DROP TABLE {s}.root"),
    (1, "ALTER PUBLICATION pub DROP TABLES IN SCHEMA {s}"),
    (1, "ALTER PUBLICATION pub SET TABLE {t}, {z}.root"),
    (2, "ALTER PUBLICATION pub SET TABLE {t} WHERE (id % 3 <> {k}), {z}.root WHERE (id < {n})"),
    (1, "ALTER TABLE {t} SET SCHEMA {z}"),
]
# These cannot run in a transaction block.
CONCURRENT = [
    (3, "CREATE INDEX CONCURRENTLY ic{k} ON {t} (v)"),
    (2, "CREATE UNIQUE INDEX CONCURRENTLY ic{k} ON {s}.t0 (v, id)"),
    (2, "DROP INDEX CONCURRENTLY IF EXISTS {s}.ic{k}"),
    (1, "ALTER TABLE {s}.root DETACH PARTITION {s}.p{k} CONCURRENTLY"),
]


def schemas():
    return [f"s{number}" for number in range(SCHEMAS)]


def objects(schema):
    """The script that creates a schema with what the statements take for granted."""
    return f"""
        CREATE SCHEMA {schema};
        CREATE TYPE {schema}.mood AS ENUM ('l0', 'l1');
        CREATE TYPE {schema}.pair AS (a int);
        CREATE DOMAIN {schema}.amount AS int DEFAULT 0;
        CREATE {FUNCTION.format(s=schema, n=0)};"""


def tables(schema):
    """The script that creates a schema's first tables.  One is large enough for jobs."""
    return f"""
        CREATE TABLE {schema}.t0 (id int PRIMARY KEY, v int) WITH (fillfactor = 10);
        CREATE TABLE {schema}.t1 (id int PRIMARY KEY, v int);
        INSERT INTO {schema}.t0 SELECT g, g FROM generate_series(-3000, 50) g;
        CREATE TABLE {schema}.root (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
        CREATE TABLE {PARTITION.format(s=schema, k=0)};"""


class Generator:
    """The endless statements of one connection, most of them in transactions."""

    def __init__(self, seed, connection, all_tables):
        self.random = random.Random(f"{seed}/{connection}")
        self.choices = ROWS + TABLES + (OBJECTS if all_tables else MEMBERSHIP)

    def _statement(self, choices):
        pick = self.random.choice
        weights, templates = zip(*choices, strict=True)
        one, other = self.random.sample(schemas(), 2)
        text = self.random.choices(templates, weights)[0].format(
            s=one,
            z=other,
            t=f"{pick(schemas())}.t{pick(range(3))}",
            u=f"{pick(schemas())}.t{pick(range(3))}",
            c=f"c{pick(range(2))}",
            j=pick(range(3)),
            k=pick(range(3)),
            n=pick(range(1000)),
            integer=pick(["int", "bigint"]),
            boolean=pick(["true", "false"]),
            role=pick(["app", "report"]),
        )
        return f"{text};"

    def __iter__(self):
        while True:
            chance = self.random.random()
            if chance < 0.1:
                yield self._statement(CONCURRENT)
            elif chance < 0.45:
                yield self._statement(self.choices)
            else:
                yield "BEGIN;"
                for _ in range(self.random.randint(1, 4)):
                    yield self._statement(self.choices)
                yield "COMMIT;" if self.random.random() < 0.9 else "ROLLBACK;"
