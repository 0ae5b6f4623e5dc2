"""A new subscriber for a publisher that holds the objects of all the cases already."""

import re

from harness import Failure

from .babelfish import DATABASE, PASSWORD, Server

DIFF = "SELECT object FROM ddl_sync.diff('{}') ORDER BY object COLLATE \"C\""


def _subscribe(server, publisher, publication, options):
    """Return the error, if there is one."""
    connection = f"CONNECTION '{publisher.node.conninfo} dbname={DATABASE}'"
    try:
        server.sql(
            f"CREATE SUBSCRIPTION late {connection} PUBLICATION {publication} WITH ({options})"
        )
    except Failure as error:
        return str(error)
    return server.settle(publisher)


def _differences(pub, late, wanted=lambda line: True):
    """Babelfish prints two things otherwise once it has parsed them again."""

    def lines(server):
        for line in filter(wanted, server.snapshot()):
            line = re.sub(r"\(('0x\w+')::sys.bbf_varbinary\)", r"\1", line)
            yield re.sub(r"\(('.'::text COLLATE [\w.]+)\)", r"\1", line)

    return sorted(set(lines(pub)) ^ set(lines(late)))


def some_tables(tap, pub, late, mode):
    prefix = "shop_" if mode == "multi-db" else ""
    pub.sql(f"CREATE PUBLICATION few FOR TABLE {prefix}dbo.codes WITH (ddl = 'table, index')")
    error = _subscribe(late, pub, "few", "ddl = 'table, index', copy_schema = true")
    tap.equal(error, "", f"{mode}: copy_schema of one table creates its logical database")

    late.tds("CREATE ROLE Readers", "shop")
    tables = [f"{prefix}sales.vouchers", f"{prefix}dbo.berths"]
    pub.sql(f"ALTER PUBLICATION few ADD TABLE {', '.join(tables)}")
    pub.tds("INSERT INTO Sales.Vouchers (Serial, Code) VALUES (3, 'v3')", "shop")
    tap.equal(late.settle(pub), "", f"{mode}: tables join, one with a LIKE check")
    about = ("vouchers", "berths", "codes", f'{prefix}sales", "orig_name"', '"Tens"', '"ByTens"')
    unwanted = ("Three Tens", "readings", "permission ")
    tap.empty(
        _differences(
            pub,
            late,
            lambda line: (
                any(word in line for word in about) and not any(word in line for word in unwanted)
            ),
        ),
        f"{mode}: they keep their keys' order, defaults, schema and partition scheme",
    )
    query = "SELECT SCHEMA_NAME(schema_id) + '.' + name FROM sys.tables ORDER BY name"
    tap.equal(
        late.tds(query, "shop").lower().replace("\n", " "),
        "dbo.berths dbo.codes sales.vouchers",
        f"{mode}: and sys.tables has them",
    )
    tap.equal(late.sql(DIFF.format("late")), "", f"{mode}: diff finds those tables alike")

    late.sql("DROP SUBSCRIPTION late")
    pub.sql("DROP PUBLICATION few")
    late.tds("DROP DATABASE Shop")


def everything(tap, pub, late, mode):
    options = "ddl = 'all', copy_schema = true"
    late.tds("DROP LOGIN clerk")
    error = _subscribe(late, pub, "pub", options)
    tap.ok(
        'login "clerk" does not exist' in error, f"{mode}: copy_schema names a missing login", error
    )

    late.tds(f"CREATE LOGIN clerk WITH PASSWORD = '{PASSWORD}'")
    tap.equal(_subscribe(late, pub, "pub", options), "", f"{mode}: and works once that exists")
    tap.empty(_differences(pub, late), f"{mode}: the copy has all the cases' objects")
    late.sql("ALTER TABLE master_dbo.customers SET (bbf_rel_create_date = '2001-01-01')")
    tap.equal(late.sql(DIFF.format("late")), "", f"{mode}: diff finds no drift, dates apart")

    pub.tds(
        """ALTER TABLE Sales.Vouchers ADD Used bit
           CREATE ROLE Latecomers
           ALTER ROLE Latecomers ADD MEMBER Clerk
           ALTER ROLE Auditors DROP MEMBER Clerk
           ALTER ROLE Auditors ADD MEMBER Clerk
           DROP ROLE Visitors
           EXEC sp_updateextendedproperty 'Cost', 2
           CREATE TABLE Cabins (Deck int PRIMARY KEY) ON Tens (Deck)
           GO
           ALTER PROCEDURE Greet @Whom varchar(10) = 'you' AS SELECT 'good day, ' + @Whom""",
        "shop",
    )
    differences = [late.settle(pub), *_differences(pub, late)]
    tap.empty(list(filter(None, differences)), f"{mode}: T-SQL goes on from the copy")


def drift(tap, pub, late, mode):
    prefix = "shop_" if mode == "multi-db" else ""
    late.tds(
        """EXEC sp_updateextendedproperty 'Cost', 3
           ALTER ROLE Latecomers DROP MEMBER Clerk
           CREATE PARTITION FUNCTION Stray (int) AS RANGE RIGHT FOR VALUES (1)
           ALTER TABLE Sales.Vouchers DROP CONSTRAINT PK_Vouchers
           ALTER TABLE Sales.Vouchers ADD CONSTRAINT PK_Vouchers PRIMARY KEY (Serial ASC)""",
        "shop",
    )
    found = late.sql(DIFF.format("late")).splitlines()
    expected = [
        'extended property "Cost"',
        'partition function "Stray"',
        f"{prefix}sales.vouchers",
        'user "Clerk"',
    ]
    tap.ok(
        len(found) == len(expected) and all(a in b for a, b in zip(expected, found, strict=True)),
        f"{mode}: diff reports a property, a partition function, a key's order and a membership",
        "\n".join(found),
    )

    pub.tds(
        f"""CREATE LOGIN deputy WITH PASSWORD = '{PASSWORD}'
            ALTER SERVER ROLE sysadmin ADD MEMBER deputy"""
    )
    problems = late.sql(
        """SELECT DISTINCT concat_ws(' ', problem, CASE WHEN problem ~ 'login' THEN object END)
           FROM ddl_sync.preflight('late') WHERE problem ~ 'missing|drift|subscribed|version'
           ORDER BY 1"""
    )
    tap.equal(
        problems, "missing login deputy\nschema drift", f"{mode}: preflight names a missing login"
    )
    pub.tds("ALTER SERVER ROLE sysadmin DROP MEMBER deputy DROP LOGIN deputy")


def late_subscriber(tap, box, pair, mode):
    tap.equal(pair.sub.sql(DIFF.format("sub")), "", f"{mode}: diff finds no drift after the cases")
    late = Server(box, "late", mode)
    late.tds(f"CREATE LOGIN clerk WITH PASSWORD = '{PASSWORD}'")
    for step in some_tables, everything, drift:
        step(tap, pair.pub, late, mode)
    late.sql("DROP SUBSCRIPTION late")
    late.node.stop()
