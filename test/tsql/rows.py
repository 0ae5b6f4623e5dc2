"""T-SQL's expressions mean the same on a subscriber, and a replay of T-SQL is checked."""

TABLES = """
CREATE TABLE Zones (
    Id int PRIMARY KEY, Zone char(3) CHECK (Zone LIKE '[0-9][0-9][0-9]'),
    Code varchar(9) COLLATE Latin1_General_CS_AS, Weight real,
    Numbered AS CASE WHEN Code LIKE '[0-9]%' THEN 1 ELSE 0 END,
    Escaped AS CASE WHEN Code LIKE '%!_%' ESCAPE '!' THEN 1 ELSE 0 END,
    Exact AS CAST(Weight AS numeric(20, 10)))
CREATE INDEX IX_Numbered ON Zones (Id) WHERE Code LIKE '%[a-c]'
"""
NATIVE = """CREATE TABLE master_dbo.native (id int PRIMARY KEY, code text CHECK (code LIKE '[a]%'),
                                            CHECK (code LIKE '%\\_'))"""
ROWS = (
    "INSERT Zones (Id, Zone, Code, Weight) VALUES ({0}, '123', '7_a', 0.1), (-{0}, '456', '8b', 2)"
)
ZONES = "SELECT * FROM master_dbo.zones ORDER BY id"
# Only an index's own count tells which rows its predicate has let in.
INDEXED = """SELECT reltuples FROM pg_class JOIN pg_index ON oid = indexrelid
             WHERE indrelid = 'master_dbo.zones'::regclass AND indpred IS NOT NULL"""


def expressions_keep_their_meaning(tap, _box, pair, mode):
    def check(way):
        tap.empty(pair.differences(), f"{mode}: rows {way} pass T-SQL's checks")
        tap.equal(pair.sub.sql(ZONES), pair.pub.sql(ZONES), f"{mode}: and are computed alike")

    pair.pub.tds(TABLES + ROWS.format(1) + " UPDATE Zones SET Code = '9c' WHERE Id < 0")
    pair.pub.sql(f"{NATIVE}; INSERT INTO master_dbo.native VALUES (1, '[a]_')")
    check("in the stream")

    pair.pub.sql("ALTER TABLE master_dbo.native OWNER TO master_dbo")
    pair.pub.tds("ALTER TABLE native ADD More int")
    error = pair.pub.tds_error("ALTER TABLE native ADD N AS IIF(code LIKE '[0-9]%', 1, 0)")
    tap.ok("this T-SQL expression" in error, f"{mode}: a native table gets no such one", error)

    pair.sub.sql("SELECT ddl_sync.resync('sub', 'master_dbo.zones')")
    check("that tablesync copies")
    tap.equal(pair.sub.sql(INDEXED), "2", f"{mode}: the index that is built after them has them")

    pair.sub.sql("DELETE FROM master_dbo.zones")
    pair.sub.sql("CALL ddl_sync.repair('sub', '{master_dbo.zones}')")
    check("that repair brings")

    pair.pub.tds("ALTER TABLE Zones ADD Token uniqueidentifier DEFAULT NEWID()")
    check("that are stored again with new values")
    tap.equal(pair.sub.sql(INDEXED), "2", f"{mode}: and so has the index")

    check_name = "SELECT conname FROM pg_constraint WHERE conname LIKE 'zones%check'"
    drop_check = f"ALTER TABLE master_dbo.zones DROP CONSTRAINT {pair.sub.sql(check_name)}"
    pair.sub.sql(f"{drop_check}; UPDATE master_dbo.zones SET code = code WHERE id = 1")
    verify = "SELECT differing_rows FROM ddl_sync.verify('sub', '{master_dbo.zones}')"
    tap.equal(pair.sub.sql(verify), "1", f"{mode}: verify compares computed columns")
    pair.pub.tds("DROP TABLE Zones")
    pair.pub.sql("DROP TABLE master_dbo.native")


def replays_are_checked(tap, _box, pair, mode):
    drift = "SELECT statement FROM ddl_sync.history WHERE outcome = 'drift'"
    tap.equal(pair.sub.sql(drift), "", f"{mode}: no case has been taken for drift")
    pair.pub.tds("CREATE TABLE Gauges (Id int PRIMARY KEY, Level int)")
    pair.sub.settle(pair.pub)
    pair.sub.tds("ALTER TABLE Gauges ADD Own int")
    pair.pub.tds("CREATE VIEW AllGauges AS SELECT * FROM Gauges")
    pair.sub.settle(pair.pub)
    found = pair.sub.sql(drift)
    tap.ok("allgauges" in found, f"{mode}: T-SQL that has another result here is drift", found)
    pair.pub.tds("DROP VIEW AllGauges DROP TABLE Gauges")
    tap.empty(pair.differences(), f"{mode}: which goes with its object")
