"""The first load, jobs, repair, cutover and promote on Babelfish; see harness/upkeep.py."""

from functools import partial

from harness import Sandbox
from harness.tap import Tap
from harness.upkeep import Script, Side, Upkeep

from .babelfish import DATABASE, Server

SCRIPT = Script(
    schema="shop_dbo",
    table="""CREATE TABLE {0} (id int IDENTITY PRIMARY KEY, word nvarchar(20),
                 seen datetime DEFAULT getdate(), token uniqueidentifier DEFAULT newid(),
                 price money DEFAULT 1.5, anything sql_variant DEFAULT 7)""",
    objects="""CREATE INDEX IX_Word ON loads (word DESC)
               CREATE TYPE IdList AS TABLE (Id int)
               GO
               CREATE VIEW Words AS SELECT id, word FROM small1
               GO
               CREATE TRIGGER OnWords ON Words INSTEAD OF INSERT AS
               INSERT small1 (word) SELECT word FROM inserted
               GO
               CREATE VIEW AsJson AS SELECT (SELECT id FROM small1 FOR JSON PATH) AS Doc
               GO
               CREATE VIEW AsXml AS SELECT (SELECT id FROM small1 FOR XML PATH) AS Doc
               GO
               CREATE VIEW Applied AS
               SELECT v.W FROM small1 CROSS APPLY (VALUES ('a'), (NULL)) v (W)
               GO
               CREATE VIEW United AS
               WITH c (W) AS (SELECT CAST('a' AS text) UNION ALL SELECT 'b' AS W)
               SELECT W, UPPER(W) AS U FROM (SELECT W FROM c) x""",
    streamed="""CREATE FUNCTION UpTo (@N int) RETURNS @Result TABLE (N int) AS
                BEGIN INSERT INTO @Result VALUES (@N) RETURN END""",
    concurrently=False,
    narrow="ALTER TABLE small3 ALTER COLUMN word nvarchar(5)",
    missed="""CREATE TABLE Visits (Id bigint IDENTITY(10, 5), Note varchar(9) DEFAULT 'none',
                                   PRIMARY KEY (Id DESC))
              CREATE INDEX IX_Note ON Visits (Note)
              ALTER TABLE small3 ALTER COLUMN word nvarchar(30)
              ALTER TABLE small3 ADD Due datetime2 DEFAULT sysdatetime()""",
)


def missed_modules(upkeep: Upkeep) -> None:
    """Only T-SQL can create these as they are on the publisher, so repair must not."""
    modules = """CREATE TYPE Pairs AS TABLE (A int, B int)
                 GO
                 CREATE PROCEDURE Ping AS SELECT 1"""
    upkeep.miss(modules)
    error = upkeep.sub.node.error_of("CALL ddl_sync.repair('sub')", DATABASE)
    upkeep.tap.ok(
        "not mend table shop_dbo.pairs" in error and "not mend procedure shop_dbo.ping" in error,
        "repair names a table type and a procedure that were missed",
        error,
    )
    upkeep.sub.own(modules)
    upkeep.repair()
    upkeep.converges("and goes on once they have been created")


def run_upkeep(tap: Tap, box: Sandbox) -> None:
    pub, sub = Server(box, "pub", "multi-db"), Server(box, "sub", "multi-db")
    pub.tds("CREATE DATABASE Shop")
    sides = [Side(each.node, DATABASE, partial(each.tds, database="shop")) for each in (pub, sub)]
    upkeep = Upkeep(tap, *sides, SCRIPT, lambda: sorted(pub.snapshot() ^ sub.snapshot()))
    upkeep.run_until_cutover()
    missed_modules(upkeep)
    upkeep.cutover_and_promote()
