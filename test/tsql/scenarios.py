"""What the full adapter must do besides converging.  These run in order, after the cases."""

from .babelfish import PASSWORD, Server
from .existing import late_subscriber
from .rows import expressions_keep_their_meaning, replays_are_checked

QUEUE_SIZE = "SELECT count(*) FROM ddl_sync.pg_publication_sync"


def objects_work(tap, _box, pair, mode):
    for description, login, query, expected in [
        ("rows", "sa", "SELECT Name FROM Customers WHERE Name = N'ZOË'", "Zoë"),
        ("a computed column", "sa", "SELECT CAST(Total AS int) FROM Lines", "10"),
        ("a view", "sa", "SELECT [Full Name] FROM ActiveCustomers WHERE Id = 15", "山田"),
        ("a scalar function", "sa", "SELECT dbo.Twice(21)", "42"),
        ("a table function", "sa", "SELECT SUM(N) FROM Sales.UpTo(4)", "10"),
        (
            "an output parameter",
            "sa",
            "DECLARE @N int EXEC CountBuyers N'Z', @N OUTPUT SELECT @N",
            "1",
        ),
        (
            "a table type",
            "sa",
            "DECLARE @T IdList INSERT @T VALUES (3, N'a'), (4, N'b') EXEC Sales.SumIds @T",
            "7",
        ),
        (
            "a trigger",
            "sa",
            "BEGIN TRAN INSERT Suppliers VALUES (2, 'b') SELECT MAX(Id) FROM Audit ROLLBACK",
            "2",
        ),
        ("a renamed table", "sa", "SELECT name FROM sys.tables WHERE name = 'phonebook'", None),
        ("a stored definition", "sa", "SELECT OBJECT_DEFINITION(OBJECT_ID('Twice'))", None),
        ("an altered and granted procedure", "clerk", "EXEC dbo.Greet", "good day, all"),
        ("the login's own procedure", "clerk", "EXEC ReadNotes", "mine"),
        ("a role's rights", "clerk", "SELECT COUNT(*) FROM dbo.Customers", "2"),
    ]:
        expected = expected or pair.pub.tds(query, "shop", login) or "anything"
        got = pair.sub.tds(query, "shop", login).removesuffix("\n(return status = 0)")
        tap.equal(got, expected, f"{mode}: the subscriber's TDS port has {description}")

    error = pair.sub.tds_error("SELECT * FROM dbo.Orders", "shop", "clerk")
    tap.ok("permission denied" in error, f"{mode}: and no rights that were not granted", error)


def local_objects_stay(tap, _box, pair, mode):
    before = pair.pub.sql(QUEUE_SIZE)
    got = pair.pub.tds(
        f"""CREATE TABLE #Work (Id int IDENTITY PRIMARY KEY, Word varchar(9))
            ALTER TABLE #Work ADD More int
            CREATE INDEX IX_Work ON #Work (Word)
            DROP INDEX IX_Work ON #Work
            SELECT Id INTO #Copy FROM Customers
            DECLARE @T TABLE (Id int PRIMARY KEY)
            INSERT INTO @T SELECT Id FROM #Copy
            SELECT COUNT(*) FROM @T, Sales.UpTo(3)
            EXEC ('ALTER TABLE #Work DROP COLUMN Word')
            DROP TABLE #Work, #Copy
            DROP TABLE IF EXISTS #Work
            CREATE LOGIN passing WITH PASSWORD = '{PASSWORD}'
            ALTER LOGIN passing WITH PASSWORD = '{PASSWORD}2'
            ALTER SERVER ROLE sysadmin ADD MEMBER passing
            DROP LOGIN passing""",
        "shop",
    )
    tap.equal(got, "6", f"{mode}: #temp tables and table variables work")
    tap.equal(pair.pub.sql(QUEUE_SIZE), before, f"{mode}: they and logins send nothing")


def table_variables_keep_errors(tap, _box, pair, mode):
    """The variable is dropped after the rollback of the session's new temporary schema."""
    error = pair.pub.tds_error("DECLARE @T TABLE (N int) SELECT * FROM Absent", "shop")
    own = 'relation "absent" does not exist' in error
    tap.ok(own, f"{mode}: a batch with a table variable fails with its own error", error)


def linked_servers_stay(tap, _box, pair, mode):
    """Babelfish only needs a wrapper of that name to define one, and never connects."""
    pair.pub.sql("CREATE FOREIGN DATA WRAPPER tds_fdw")
    pair.pub.sql("GRANT USAGE ON FOREIGN DATA WRAPPER tds_fdw TO sysadmin")
    before = pair.pub.sql(QUEUE_SIZE)
    pair.pub.tds(
        f"""EXEC sp_addlinkedserver 'branch', '', 'SQLNCLI', 'branch.invalid'
            EXEC sp_addlinkedsrvlogin 'branch', 'FALSE', NULL, 'visitor', '{PASSWORD}'
            EXEC sp_serveroption 'branch', 'query timeout', '5'
            EXEC sp_dropserver 'branch', 'droplogins'"""
    )
    tap.equal(pair.pub.sql(QUEUE_SIZE), before, f"{mode}: linked servers send nothing")


def failed_statements_stay(tap, _box, pair, mode):
    before = pair.pub.sql(QUEUE_SIZE)
    for statement in [
        "CREATE PARTITION FUNCTION ByTens (int) AS RANGE RIGHT FOR VALUES (1)",
        "DROP PARTITION SCHEME Tens",
        "GRANT CONNECT TO guest, nobody",
        "ALTER AUTHORIZATION ON DATABASE::Shop TO nobody",
        "EXEC sp_renamedb 'Nowhere', 'Elsewhere'",
        "CREATE ROLE Readers",
    ]:
        script = f"{statement}\nGO\nBEGIN TRAN\nGO\n{statement}\nGO\nIF @@TRANCOUNT > 0 COMMIT"
        pair.pub.tds_error(script, "shop")
    tap.equal(pair.pub.sql(QUEUE_SIZE), before, f"{mode}: a statement that fails sends nothing")


def explained_statements_stay(tap, _box, pair, mode):
    statements = [
        "DROP DATABASE Shop",
        "CREATE ROLE Imagined",
        "DROP USER Clerk",
        "GRANT SELECT ON Orders TO guest",
        "EXEC sp_droprolemember 'Auditors', 'Clerk'",
        "DECLARE @T TABLE (N int) INSERT @T EXEC sp_dropextendedproperty 'Cost'",
        "EXEC sp_renamedb 'Shop', 'Stall'",
        "EXEC sp_sync_ddl N'DROP TABLE Orders'",
        "ALTER PROCEDURE ReadNotes AS SELECT 1",
        "CREATE TABLE Imagined (Id int) ON Tens (Id)",
        "SELECT Name INTO Imagined FROM Customers",
        "DROP TABLE Lines",
    ]
    before = pair.pub.sql(QUEUE_SIZE)
    hatch = "EXEC sp_babelfish_configure 'escape_hatch_showplan_all', 'ignore'"
    for switch in [
        "SET BABELFISH_SHOWPLAN_ALL ON",
        f"{hatch}\nGO\nSET SHOWPLAN_ALL ON",
        "SET PARSEONLY ON",
    ]:
        pair.pub.tds("\nGO\n".join([switch, *statements]), "shop")
        setting = switch.splitlines()[-1]
        tap.equal(pair.pub.sql(QUEUE_SIZE), before, f"{mode}: nothing is sent after {setting}")

    for statement, expected in [
        ("ALTER DATABASE Shop MODIFY NAME = Stall", "not yet supported"),
        ("GRANT CONNECT TO guest", "not yet supported"),
        ("GRANT DELETE ON SCHEMA::dbo TO Auditors", "cannot show the plan"),
    ]:
        error = pair.pub.tds_error(f"SET BABELFISH_SHOWPLAN_ALL ON\nGO\n{statement}", "shop")
        tap.ok(expected in error, f"{mode}: no plan is shown for {statement}", error)
    tap.equal(pair.pub.sql(QUEUE_SIZE), before, f"{mode}: and nothing is sent for those")
    tap.empty(pair.differences(), f"{mode}: explaining leaves the nodes alike")


def scratch_views_stay(tap, _box, pair, mode):
    """Babelfish stores the scratch view with the freed text of the session's last module."""
    before = int(pair.pub.sql(QUEUE_SIZE))
    described = pair.pub.tds(
        """CREATE PROCEDURE Earlier AS SELECT 1
           GO
           EXEC sp_describe_first_result_set N'SELECT Name AS Described FROM Customers'
           GO
           SET FMTONLY ON
           GO
           SELECT * FROM Customers""",
        "shop",
    )
    sent = int(pair.pub.sql(QUEUE_SIZE)) - before
    tap.ok(
        "described" in described.lower() and sent == 1,
        f"{mode}: sp_describe_first_result_set and FMTONLY work, and send nothing",
        f"{sent} messages; {described}",
    )


def _use_private_structures(server, value):
    name = "ddl_sync_babelfish.use_private_structures"
    server.node.sql(f"ALTER SYSTEM SET {name} = {value}; SELECT pg_reload_conf()")
    server.node.wait_for(f"SELECT current_setting('{name}') = '{value}'")


def unknown_release_refuses(tap, _box, pair, mode):
    function = "CREATE PARTITION FUNCTION Unread (int) AS RANGE RIGHT FOR VALUES (1)"
    _use_private_structures(pair.pub, "off")
    for statement, database in [
        (function, "shop"),
        (f"BEGIN TRAN {function} CREATE ROLE Cover COMMIT", "shop"),
        (f"BEGIN TRAN SAVE TRAN S CREATE ROLE Cover ROLLBACK TRAN S {function} COMMIT", "shop"),
        ("CREATE PARTITION SCHEME Unread AS PARTITION ByTens ALL TO ([PRIMARY])", "shop"),
        ("GRANT CONNECT TO guest", "shop"),
        ("ALTER AUTHORIZATION ON DATABASE::Shop TO sa", "master"),
    ]:
        error = pair.pub.tds_error(statement, database)
        tap.ok(
            "sp_sync_ddl" in error, f"{mode}: on an unknown release: refused: {statement}", error
        )
    pair.pub.tds(f"BEGIN TRAN {function} EXEC sp_sync_ddl N'{function}' COMMIT", "shop")
    pair.pub.tds("CREATE ROLE Passing DROP ROLE Passing", "shop")
    _use_private_structures(pair.pub, "on")
    tap.empty(pair.differences(), f"{mode}: there it commits together with sp_sync_ddl")


def postgres_dialect_too(tap, _box, pair, mode):
    pair.pub.sql(
        """CREATE TABLE public."Plain" (id int PRIMARY KEY);
           CREATE FUNCTION public.plain() RETURNS int RETURN 1"""
    )
    pair.pub.tds("CREATE TABLE Between1 (Id int PRIMARY KEY)", "shop")
    pair.pub.sql("""ALTER TABLE "Plain" ADD note text; INSERT INTO "Plain" VALUES (1, 'x')""")
    pair.pub.sql(
        """ALTER TABLE "Plain" ADD fixed sys.sql_variant DEFAULT 'text';
           ALTER TABLE "Plain" ADD drawn sys.sql_variant DEFAULT (random() * 99)::int"""
    )
    tap.empty(pair.differences(), f"{mode}: DDL from PostgreSQL's port replicates as well")


def worker_is_restored(tap, _box, pair, mode):
    """A default that only the subscriber has records the worker's state as it applies a row."""
    pair.pub.tds("CREATE TABLE Probe (Id int PRIMARY KEY)", "tempdb")
    pair.sub.settle(pair.pub)
    pair.sub.sql(
        """ALTER TABLE tempdb_dbo.probe ADD state text DEFAULT concat_ws(' ', session_user,
           current_user, current_setting('role'), current_setting('search_path'),
           current_setting('babelfishpg_tsql.quoted_identifier'),
           current_setting('babelfishpg_tsql.ansi_nulls'),
           current_setting('babelfishpg_tsql.datefirst'),
           current_setting('babelfishpg_tsql.enable_tsql_information_schema'))"""
    )
    pair.sub.load_adapter("")
    pair.pub.tds(
        """SET QUOTED_IDENTIFIER OFF SET ANSI_NULLS OFF
           BEGIN TRAN
           INSERT INTO Probe VALUES (1)
           CREATE TABLE Between2 (Id int PRIMARY KEY)
           EXEC sp_sync_ddl N'SET DATEFIRST 3'
           INSERT INTO Probe VALUES (2)
           COMMIT""",
        "tempdb",
    )
    pair.sub.settle(pair.pub)
    states = pair.sub.sql("SELECT state FROM tempdb_dbo.probe ORDER BY id").splitlines()
    tap.ok(
        len(states) == 2 and states[0] == states[1] and states[0].startswith("postgres "),
        f"{mode}: replay leaves the worker's identity and settings as they were",
        "\n".join(states),
    )
    pair.sub.sql("ALTER TABLE tempdb_dbo.probe DROP state")
    pair.pub.tds("DROP TABLE Probe", "tempdb")


def _stops(tap, pair, expected, description):
    error = pair.sub.settle(pair.pub)
    tap.ok(expected in error, description, error or "it did not stop")


def failures_stop_and_resume(tap, _box, pair, mode):
    trigger = "CREATE TRIGGER Fleeting ON Kept AFTER DELETE AS SELECT 1"
    view = "CREATE VIEW Clash2 AS SELECT 1 AS One"
    pair.pub.tds(f"CREATE PROCEDURE Gone AS SELECT 1\nGO\n{trigger}", "shop")
    pair.sub.settle(pair.pub)
    for spoil, statement, expected, mend in [
        (
            "CREATE TABLE Clash (Id int)",
            "CREATE TABLE Clash (Id int PRIMARY KEY)",
            "already exists",
            "DROP TABLE Clash",
        ),
        (view, view, "already exists", "DROP VIEW Clash2"),
        (
            "DROP PROCEDURE Gone",
            "ALTER PROCEDURE Gone AS SELECT 2",
            "No existing procedure",
            "CREATE PROCEDURE Gone AS SELECT 1",
        ),
        ("DROP TRIGGER Fleeting", "DROP TRIGGER Fleeting", "fleeting", trigger),
        (
            "EXEC sp_rename 'Clash', 'Aside', 'OBJECT'",
            "EXEC sp_rename 'Clash', 'Settled', 'OBJECT'",
            "clash",
            "EXEC sp_rename 'Aside', 'Clash', 'OBJECT'",
        ),
    ]:
        pair.sub.tds(spoil, "shop")
        pair.pub.tds(statement, "shop")
        _stops(tap, pair, expected, f"{mode}: a failure stops the subscription: {statement}")
        pair.sub.tds(mend, "shop")
        pair.sub.node.catch_up(pair.pub.node, "babelfish")
    tap.empty(pair.differences(), f"{mode}: each is applied once its cause is gone")

    login = f"CREATE LOGIN newcomer WITH PASSWORD = '{PASSWORD}'"
    pair.pub.tds(f"{login} CREATE USER Newcomer FOR LOGIN newcomer", "shop")
    _stops(tap, pair, '"newcomer" does not exist', f"{mode}: a missing login is named")
    pair.sub.tds(login)
    pair.sub.node.catch_up(pair.pub.node, "babelfish")
    tap.empty(pair.differences(), f"{mode}: and creating it is the remedy")


def state_over_tds(tap, _box, pair, mode):
    pair.pub.tds("EXEC sp_sync_ddl N'DROP TABLE Absent'", "shop")
    pair.sub.settle(pair.pub)
    pair.sub.node.wait_for("SELECT state = 'failed' FROM ddl_sync.status", "babelfish")
    query = "SELECT subscription, state, failed_statement FROM sys.ddl_sync_status"
    tap.equal(
        pair.sub.tds(query, "shop"),
        "sub|failed|DROP TABLE Absent",
        f"{mode}: a member of sysadmin reads the subscription's state over TDS",
    )
    tap.equal(pair.sub.tds(query, "shop", "clerk"), "", f"{mode}: and another login sees no row")

    pair.sub.sql("SELECT ddl_sync.skip('sub')")
    pair.sub.node.catch_up(pair.pub.node, "babelfish")
    query = "SELECT TOP 1 outcome, statement FROM sys.ddl_sync_history ORDER BY handled_at DESC"
    tap.equal(pair.sub.tds(query), "skipped|DROP TABLE Absent", f"{mode}: its history too")


def batches_by_hand(tap, _box, pair, mode):
    pair.pub.tds("EXEC sp_sync_ddl N'CREATE TABLE ByHand (Id int)'", "shop")
    pair.sub.settle(pair.pub)
    query = "SELECT COUNT(*) FROM sys.tables WHERE name = 'byhand'"
    found = [server.tds(query, "shop") for server in (pair.pub, pair.sub)]
    tap.equal(" ".join(found), "0 1", f"{mode}: sp_sync_ddl sends a batch to run as dbo")
    pair.pub.tds("EXEC sp_sync_ddl N'DROP TABLE ByHand'", "shop")


def modes_end_with_their_batch(tap, _box, pair, mode):
    for switch in "PARSEONLY", "BABELFISH_STATISTICS PROFILE":
        pair.pub.tds(f"EXEC sp_sync_ddl N'SET {switch} ON'", "shop")
        pair.pub.tds(f"EXEC ('CREATE VIEW [After {switch}] AS SELECT 1 AS One')", "shop")
        tap.empty(pair.differences(), f"{mode}: SET {switch} ON does not outlast its batch")


def bad_batches_stop(tap, _box, pair, mode):
    for batch, expected in [
        ("CREATE TABEL Typo", "syntax error"),
        ("CREATE TABLE Half (Id int) DECLARE @X int = 1 / 0", "division by zero"),
        ("CREATE TABLE Half (Id int) SELECT 1", "returns rows"),
        ("BEGIN TRY EXEC Nothing END TRY BEGIN CATCH END CATCH", "ERROR"),
        ("SET BABELFISH_SHOWPLAN_ALL ON", "no client connection"),
        ("SET BABELFISH_STATISTICS PROFILE ON DECLARE @X int = 1 / 0", "division by zero"),
        ("\x7f\x7f", "syntax error"),
        ("CREATE TABLE Half (Id int) COMMIT", "transaction"),
        ("CREATE TABLE Half (Id int) ROLLBACK", "transaction"),
        (
            "DECLARE @X text = pg_catalog.set_config(''session_authorization'', NULL, false)",
            "session_authorization",
        ),
    ]:
        pair.pub.tds(f"EXEC sp_sync_ddl N'{batch}'", "shop")
        _stops(tap, pair, expected, f"{mode}: a bad batch stops the subscription: {batch}")
        pair.sub.sql("SELECT ddl_sync.skip('sub')")
        pair.sub.node.catch_up(pair.pub.node, "babelfish")
    tap.empty(pair.differences(), f"{mode}: and leaves nothing behind when it is skipped")

    error = pair.pub.tds_error("EXEC sp_sync_ddl N'DROP TABLE Notes'", "shop", "clerk")
    tap.ok("permission denied" in error, f"{mode}: sp_sync_ddl is for sysadmin", error)


def narrow_publication(tap, _box, pair, mode):
    pair.pub.tds("CREATE TABLE Shown (Id int PRIMARY KEY) CREATE TABLE Hidden (Id int)", "msdb")
    pair.pub.sql("CREATE PUBLICATION narrow FOR TABLE msdb_dbo.shown WITH (ddl = 'table, index')")
    pair.pub.tds(
        """ALTER TABLE Shown ADD Extra int
           ALTER TABLE Hidden ADD Extra int
           CREATE INDEX IX_Shown ON Shown (Extra)
           CREATE INDEX IX_Hidden ON Hidden (Extra)
           EXEC sp_rename 'Hidden.Extra', 'More', 'COLUMN'
           EXEC ('CREATE VIEW Hidden2 AS SELECT Id FROM Shown')
           DROP VIEW Hidden2
           DROP TABLE Hidden, Shown""",
        "msdb",
    )
    sent = pair.pub.sql(
        """SELECT message_data FROM ddl_sync.pg_publication_sync
           WHERE 'narrow' = ANY (publication) AND message_type = 'Q' ORDER BY lsn"""
    )
    verbs = [line.split()[0] for line in sent.splitlines()]
    tap.ok(
        verbs == ["ALTER", "CREATE", "DROP"] and "hidden" not in sent.lower(),
        f"{mode}: a FOR TABLE publication carries T-SQL for its own table only",
        sent,
    )
    pair.pub.sql("DROP PUBLICATION narrow")


def parallel_apply(tap, _box, pair, mode):
    pair.sub.settle(pair.pub)
    pair.pub.sql("ALTER SYSTEM SET logical_decoding_work_mem = '64kB'; SELECT pg_reload_conf()")
    pair.sub.sql("ALTER SUBSCRIPTION sub SET (streaming = parallel)")
    pair.sub.load_adapter("")
    pair.pub.tds(
        """BEGIN TRAN
           CREATE TABLE Bulky (Id int PRIMARY KEY)
           INSERT INTO Bulky SELECT N FROM Sales.UpTo(3000)
           EXEC ('CREATE TRIGGER OnBulky ON Bulky AFTER DELETE AS SELECT 1')
           DROP TRIGGER OnBulky
           DROP TRIGGER IF EXISTS OnBulky
           EXEC ('ALTER PROCEDURE Gone AS SELECT 3')
           EXEC sp_rename 'Bulky', 'Streamed', 'OBJECT'
           CREATE ROLE Streamers
           INSERT INTO Streamed VALUES (0)
           COMMIT""",
        "shop",
    )
    differences = pair.differences()
    if "replication parallel worker:" not in pair.sub.node.log.read_text(errors="replace"):
        differences.append("no parallel apply worker started")
    tap.empty(differences, f"{mode}: a parallel apply worker replays T-SQL")


def databases_come_and_go(tap, _box, pair, mode):
    pair.pub.tds("DROP DATABASE Shop")
    tap.empty(pair.differences(), f"{mode}: DROP DATABASE, which the worker does not block")

    pair.pub.tds(
        """CREATE DATABASE "Aisle]7"
           GO
           USE "Aisle]7" CREATE TABLE Racks (Id int PRIMARY KEY) INSERT Racks VALUES (1) USE master
           ALTER AUTHORIZATION ON DATABASE::"Aisle]7" TO clerk"""
    )
    tap.empty(pair.differences(), f"{mode}: a database whose name has a closing bracket")
    pair.pub.tds('DROP DATABASE "Aisle]7"')


def chain(tap, box, pair, mode):
    third = Server(box, "third", mode)
    for login in "clerk", "newcomer":
        third.tds(f"CREATE LOGIN {login} WITH PASSWORD = '{PASSWORD}'")
    pair.pub.tds("DROP TABLE Customers USE tempdb DROP TABLE Between2, Made")
    pair.pub.sql('DROP TABLE "Plain"; DROP FUNCTION plain')
    pair.sub.settle(pair.pub)
    pair.sub.sql("CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')")
    third.subscribe(pair.sub)
    pair.pub.tds(
        """CREATE DATABASE Relay
           GO
           USE Relay
           GO
           CREATE TABLE Batons (Id int IDENTITY PRIMARY KEY, Holder nvarchar(9))
           INSERT INTO Batons VALUES (N'first')
           EXEC sp_rename 'Batons.Holder', 'Runner', 'COLUMN'
           ALTER TABLE Batons ADD Token uniqueidentifier NOT NULL DEFAULT newid() UNIQUE
           ALTER TABLE Batons ADD Host sysname NOT NULL DEFAULT host_name()
           ALTER TABLE Batons ADD Since sql_variant DEFAULT getdate()
           CREATE PARTITION FUNCTION Legs (int) AS RANGE RIGHT FOR VALUES (1)
           CREATE PARTITION SCHEME Stages AS PARTITION Legs ALL TO ([PRIMARY])
           CREATE TABLE Splits (Leg int NOT NULL UNIQUE) ON Stages (Leg)
           EXEC sp_addextendedproperty 'Lane', 0x07
           GO
           CREATE PROCEDURE Pass AS SELECT 1
           GO
           ALTER PROCEDURE Pass AS SELECT Runner FROM Batons
           GO
           USE master"""
    )

    def differences():
        errors = pair.sub.settle(pair.pub) + third.settle(pair.sub)
        return [errors] if errors else sorted(pair.pub.snapshot() ^ third.snapshot())

    tap.empty(differences(), f"{mode}: T-SQL passes on to a third node")

    # Babelfish may count a closed session as a user of its last database, so each ends in master.
    for rename, name in [
        ("ALTER DATABASE Relay MODIFY NAME = Race", "Race"),
        ("EXEC sp_rename 'Race', '[Sprint]', 'DATABASE'", "Sprint"),
    ]:
        pair.pub.tds_error(f"BEGIN TRAN\nGO\n{rename}\nGO\nIF @@TRANCOUNT > 0 COMMIT")
        pair.pub.tds(f"{rename}\nGO\nUSE {name} INSERT Batons (Runner) VALUES ('next') USE master")
        tap.empty(differences(), f"{mode}: and so does {rename}, with the rows that follow")


ALL = [
    objects_work,
    replays_are_checked,
    expressions_keep_their_meaning,
    late_subscriber,
    local_objects_stay,
    table_variables_keep_errors,
    linked_servers_stay,
    failed_statements_stay,
    explained_statements_stay,
    scratch_views_stay,
    unknown_release_refuses,
    postgres_dialect_too,
    worker_is_restored,
    failures_stop_and_resume,
    state_over_tds,
    batches_by_hand,
    modes_end_with_their_batch,
    bad_batches_stop,
    narrow_publication,
    parallel_apply,
    databases_come_and_go,
    chain,
]
