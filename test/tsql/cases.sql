-- Each case runs in a new session on the publisher's TDS port, in order, and must change something.
-- Its first line is "-- topic: description", then optionally "@login" and "/database".

-- databases: CREATE DATABASE /master
CREATE DATABASE Shop

-- tables: IDENTITY and NVARCHAR
CREATE TABLE Customers (Id int IDENTITY(10, 5) PRIMARY KEY, Name nvarchar(50) NOT NULL, Notes nvarchar(max))
INSERT INTO Customers (Name) VALUES (N'Zoë'), (N'山田')

-- tables: bracketed and mixed-case names
CREATE TABLE [Order Details] ([Order Id] int NOT NULL PRIMARY KEY, [Unit Price] money, [select] bit)
INSERT INTO [Order Details] VALUES (1, 9.99, 1)

-- tables: defaults and constraints
CREATE TABLE Orders (
    Id bigint IDENTITY CONSTRAINT PK_Orders PRIMARY KEY CLUSTERED,
    CustomerId int NOT NULL REFERENCES Customers (Id) ON DELETE CASCADE,
    Placed datetime2(3) DEFAULT getdate(),
    Token uniqueidentifier NOT NULL DEFAULT newid(),
    Quantity tinyint DEFAULT 1 CHECK (Quantity > 0))
INSERT INTO Orders (CustomerId) VALUES (10), (15)

-- tables: a computed column
CREATE TABLE Lines (Id int PRIMARY KEY, Price decimal(10, 2), Amount int, Total AS Price * Amount PERSISTED)
INSERT INTO Lines (Id, Price, Amount) VALUES (1, 2.50, 4)

-- tables: T-SQL's types
CREATE TABLE Kinds (Id smallint PRIMARY KEY, A varbinary(16), B smalldatetime, C datetimeoffset,
                    D smallmoney, E nchar(3), F sysname NULL, G xml, H float, I datetime)
INSERT INTO Kinds VALUES (1, 0xCAFE, '2020-01-02 03:04', '2020-01-02 03:04 +02:00', 1.5, N'é', 'x', '<a/>', 0.1, '20200102')

-- tables: a collation and storage options
CREATE TABLE Codes (Code varchar(8) COLLATE Latin1_General_CS_AS NOT NULL,
                    CONSTRAINT PK_Codes PRIMARY KEY NONCLUSTERED (Code ASC) WITH (PAD_INDEX = OFF) ON [PRIMARY]) ON [PRIMARY]

-- tables: a name longer than PostgreSQL allows
CREATE TABLE A_Table_Whose_Name_Goes_On_For_Longer_Than_Sixty_Three_Bytes_And_Then_Some (Id int PRIMARY KEY)
INSERT INTO A_Table_Whose_Name_Goes_On_For_Longer_Than_Sixty_Three_Bytes_And_Then_Some VALUES (1)

-- tables: QUOTED_IDENTIFIER ON
SET QUOTED_IDENTIFIER ON
GO
CREATE TABLE "Quoted Name" ("Key" int PRIMARY KEY)

-- tables: QUOTED_IDENTIFIER OFF
SET QUOTED_IDENTIFIER OFF
GO
CREATE TABLE Unquoted (Id int PRIMARY KEY, Word varchar(9) DEFAULT "text")

-- tables: a name with its schema
CREATE TABLE dbo.Suppliers (Id int PRIMARY KEY, Name varchar(20))

-- tables: ADD a column
ALTER TABLE Customers ADD [E-Mail] nvarchar(80) NULL

-- tables: ADD a column with a default
ALTER TABLE Customers ADD Active bit NOT NULL DEFAULT 1
ALTER TABLE Customers ADD Tier char(1)

-- tables: ADD a column whose default is volatile
ALTER TABLE Customers ADD Secret uniqueidentifier NOT NULL DEFAULT newid()

-- tables: ADD a column that defaults to the time
ALTER TABLE Customers ADD Joined datetime DEFAULT getdate()

-- tables: ADD an IDENTITY column
ALTER TABLE Lines ADD Position int IDENTITY(100, 1)

-- tables: ALTER COLUMN
ALTER TABLE Customers ALTER COLUMN Name nvarchar(100)

-- tables: ADD a check constraint
ALTER TABLE Lines ADD CONSTRAINT CK_Amount CHECK (Amount >= 0)

-- tables: ADD a unique constraint
ALTER TABLE Orders ADD CONSTRAINT UQ_Token UNIQUE (Token)

-- tables: ADD a foreign key
ALTER TABLE Lines ADD CONSTRAINT FK_Lines FOREIGN KEY (Id) REFERENCES [Order Details] ([Order Id])

-- tables: ADD a default
ALTER TABLE Lines ADD DEFAULT 1 FOR Amount

-- tables: DROP CONSTRAINT
ALTER TABLE Lines DROP CONSTRAINT CK_Amount

-- tables: DROP COLUMN
ALTER TABLE Customers DROP COLUMN Tier

-- tables: DROP TABLE
DROP TABLE Unquoted

-- tables: DROP TABLE IF EXISTS
DROP TABLE IF EXISTS [Quoted Name], Nowhere

-- indexes: CREATE INDEX
CREATE INDEX IX_Name ON Customers (Name)

-- indexes: unique, with included columns
CREATE UNIQUE NONCLUSTERED INDEX [IX Token] ON Orders (Token DESC) INCLUDE (Quantity)

-- indexes: filtered, and named as one on another table
CREATE INDEX IX_Name ON dbo.Suppliers (Name) WHERE Name IS NOT NULL

-- indexes: DROP INDEX
DROP INDEX IX_Name ON Customers

-- schemas: CREATE SCHEMA
CREATE SCHEMA Sales

-- schemas: a table in one
CREATE TABLE Sales.Regions (Id int PRIMARY KEY, Name nvarchar(20))
INSERT INTO Sales.Regions VALUES (1, N'North')

-- schemas: a bracketed name
CREATE SCHEMA [Old Stuff]

-- schemas: DROP SCHEMA
DROP SCHEMA [Old Stuff]

-- sequences: CREATE SEQUENCE
CREATE SEQUENCE Tickets AS int START WITH 7 INCREMENT BY 2

-- sequences: ALTER SEQUENCE
ALTER SEQUENCE Tickets INCREMENT BY 3

-- types: an alias type
CREATE TYPE Phone FROM varchar(20) NOT NULL

-- types: a table type
CREATE TYPE IdList AS TABLE (Id int NOT NULL PRIMARY KEY, Label nvarchar(10))

-- types: a column of an alias type
CREATE TABLE Contacts (Id int PRIMARY KEY, Number Phone)

-- views: CREATE VIEW
CREATE VIEW ActiveCustomers AS
    -- This comment is part of the stored text.
    SELECT TOP 10 Id, Name AS [Full Name] FROM Customers WHERE Active = 1 ORDER BY Id

-- views: in a schema, with T-SQL's functions
CREATE VIEW Sales.Summary AS
    SELECT ISNULL(Name, N'?') + N'!' AS Label, IIF(Id > 1, 'y', 'n') AS Later, CONVERT(varchar(5), Id) AS Code
    FROM Regions

-- views: under ANSI_NULLS OFF
SET ANSI_NULLS OFF
GO
CREATE VIEW Unnoted AS SELECT Id FROM Customers WHERE Notes = NULL

-- procedures: CREATE PROCEDURE
CREATE PROCEDURE CountCustomers @Prefix nvarchar(10) = N'', @Count int OUTPUT AS
BEGIN
    SET NOCOUNT ON
    SELECT @Count = COUNT(*) FROM Customers WHERE Name LIKE @Prefix + N'%'
END

-- procedures: with a table-valued parameter
CREATE PROC Sales.SumIds @Ids IdList READONLY AS SELECT SUM(Id) FROM @Ids

-- procedures: with TRY and CATCH
CREATE PROCEDURE Greet AS BEGIN TRY SELECT 'hello' END TRY BEGIN CATCH THROW END CATCH

-- ALTER PROCEDURE: a new body
ALTER PROCEDURE Greet AS SELECT 'good morning'

-- ALTER PROCEDURE: new parameters
ALTER PROC Greet @Whom varchar(10) = 'all' AS SELECT 'good day, ' + @Whom

-- functions: scalar
CREATE FUNCTION Twice (@N int) RETURNS int AS BEGIN RETURN @N * 2 END

-- functions: inline table-valued
CREATE FUNCTION OrdersOf (@Customer int) RETURNS TABLE AS RETURN (SELECT Id FROM Orders WHERE CustomerId = @Customer)

-- functions: multi-statement table-valued
CREATE FUNCTION Sales.UpTo (@N int) RETURNS @Result TABLE (N int) AS
BEGIN
    WHILE @N > 0 BEGIN INSERT INTO @Result VALUES (@N); SET @N -= 1 END
    RETURN
END

-- triggers: AFTER
CREATE TABLE Audit (Id int PRIMARY KEY)
GO
CREATE TRIGGER OnSupplier ON Suppliers AFTER INSERT AS INSERT INTO Audit SELECT Id FROM inserted
GO
INSERT INTO Suppliers VALUES (1, 'fires once')

-- triggers: INSTEAD OF, in a schema
CREATE TRIGGER Sales.KeepRegions ON Sales.Regions INSTEAD OF DELETE AS SELECT 'kept'

-- triggers: DISABLE TRIGGER
ALTER TABLE Suppliers DISABLE TRIGGER OnSupplier

-- triggers: ENABLE TRIGGER
ENABLE TRIGGER OnSupplier ON Suppliers

-- triggers: DROP TRIGGER
DROP TRIGGER Sales.KeepRegions

-- SELECT INTO: from a table
SELECT Id, Name INTO CustomerCopy FROM Customers

-- SELECT INTO: with a variable and a volatile value
DECLARE @V int = 42
SELECT @V AS Answer, newid() AS Token INTO Sales.Answers

-- SELECT INTO: with IDENTITY()
EXEC sp_babelfish_configure 'escape_hatch_identity_function', 'ignore'
GO
SELECT Name, IDENTITY(int, 5, 10) AS Number INTO Numbered FROM Customers

-- SELECT INTO: from a #temp table
CREATE TABLE #Stage (N int)
INSERT INTO #Stage VALUES (1), (2)
SELECT N INTO Staged FROM #Stage

-- sp_rename: a table
EXEC sp_rename 'Contacts', 'PhoneBook', 'OBJECT'
GO
INSERT INTO PhoneBook VALUES (1, '555')

-- sp_rename: a column
EXEC sp_rename 'Sales.Regions.Name', 'RegionName', 'COLUMN'

-- sp_rename: a view
EXEC sp_rename 'Unnoted', 'WithoutNotes', 'OBJECT'

-- sp_rename: a procedure, with a variable
DECLARE @New sysname = N'CountBuyers'
EXEC sp_rename @objname = 'CountCustomers', @newname = @New, @objtype = 'OBJECT'

-- sp_rename: a trigger
-- Babelfish 4.3 crashes unless the old name is in lower case.
EXEC sp_rename 'onsupplier', 'AuditSupplier', 'OBJECT'

-- sp_rename: a sequence
EXEC sp_rename 'Tickets', 'TicketNumbers', 'OBJECT'

-- sp_rename: a type
EXEC sp_rename 'Phone', 'PhoneNumber', 'USERDATATYPE'

-- tables: a rowversion column, behind its escape hatch
EXEC sp_babelfish_configure 'escape_hatch_rowversion', 'ignore'
GO
CREATE TABLE Versioned (Id int PRIMARY KEY, Version rowversion)

-- views: a string that is cast to rowversion
EXEC sp_babelfish_configure 'escape_hatch_rowversion', 'ignore'
GO
CREATE VIEW FirstVersion AS SELECT CAST('ab' AS rowversion) AS Version

-- tables: a permanent one whose name begins like a variable's
CREATE TABLE [@Spare] (Id int PRIMARY KEY)
CREATE TABLE [@Passing] (Id int PRIMARY KEY)
ALTER TABLE [@Spare] ADD Size int
DROP TABLE [@Passing]

-- batches: several statements, with control flow
CREATE TABLE First (Id int PRIMARY KEY); CREATE TABLE Second (Id int PRIMARY KEY)
IF OBJECT_ID('First') IS NULL CREATE TABLE Never (Id int) ELSE ALTER TABLE Second ADD Reached bit

-- batches: EXEC()
DECLARE @I int = 0
WHILE @I < 2 BEGIN
    DECLARE @Sql varchar(99) = 'CREATE TABLE Shard' + CAST(@I AS varchar) + ' (Id int PRIMARY KEY)'
    EXEC (@Sql)
    SET @I += 1
END

-- batches: sp_executesql
EXEC sp_executesql N'CREATE VIEW Dynamic AS SELECT 1 AS One'

-- batches: DDL in a procedure
CREATE PROCEDURE Archive AS BEGIN
    CREATE TABLE Archived (Id int PRIMARY KEY)
    INSERT INTO Archived SELECT Id FROM Customers
    CREATE INDEX IX_Archived ON Archived (Id DESC)
END
GO
EXEC Archive

-- batches: DDL among rows in a transaction
BEGIN TRAN
INSERT INTO First VALUES (1)
ALTER TABLE First ADD Word nvarchar(9)
INSERT INTO First VALUES (2, N'two')
EXEC ('CREATE PROCEDURE Midway AS SELECT 1')
EXEC ('ALTER PROCEDURE Midway AS SELECT 2')
UPDATE First SET Word = N'one' WHERE Id = 1
COMMIT

-- batches: ROLLBACK, whole and to a savepoint
BEGIN TRAN CREATE TABLE Undone (Id int) ROLLBACK
BEGIN TRAN
CREATE TABLE Kept (Id int PRIMARY KEY)
SAVE TRAN Point
DROP TABLE Second
ROLLBACK TRAN Point
COMMIT

-- batches: a failure that is caught
BEGIN TRY CREATE TABLE Kept (Id int) END TRY BEGIN CATCH CREATE TABLE Caught (Id int PRIMARY KEY) END CATCH

-- batches: DROP TABLE with a #temp table in its list
CREATE TABLE #Scratch (Id int IDENTITY PRIMARY KEY, Word varchar(9) DEFAULT 'x' CHECK (Word <> ''))
DROP TABLE #Scratch, dbo.Shard0, Shard1

-- users and rights: CREATE USER
CREATE USER Clerk FOR LOGIN clerk

-- users and rights: CREATE SCHEMA with an owner
CREATE SCHEMA Desk AUTHORIZATION Clerk

-- users and rights: ALTER USER
ALTER USER Clerk WITH DEFAULT_SCHEMA = Desk

-- users and rights: CREATE ROLE
CREATE ROLE Readers

-- users and rights: ALTER ROLE
ALTER ROLE Readers ADD MEMBER Clerk

-- users and rights: GRANT on a table
GRANT SELECT, UPDATE ON Customers TO Readers

-- users and rights: GRANT on a procedure
GRANT EXECUTE ON Greet TO Clerk

-- users and rights: REVOKE
REVOKE UPDATE ON Customers FROM Readers

-- users and rights: GRANT ON SCHEMA
GRANT SELECT, EXECUTE ON SCHEMA::Sales TO Readers

-- users and rights: a REVOKE that the schema's grant outweighs
GRANT SELECT ON Sales.Regions TO Readers
GRANT INSERT ON Sales.Regions TO Readers
REVOKE SELECT ON Sales.Regions FROM Readers

-- users and rights: REVOKE ON SCHEMA
REVOKE EXECUTE ON SCHEMA::Sales FROM Readers

-- users and rights: sp_addrole and sp_addrolemember
EXEC sp_addrole 'Writers'
EXEC sp_addrolemember 'Writers', 'Clerk'

-- users and rights: sp_droprolemember and DROP ROLE
EXEC sp_droprolemember 'Writers', 'Clerk'
DROP ROLE Writers

-- users and rights: system procedures that INSERT EXEC calls
DECLARE @Nothing TABLE (N int)
DECLARE @Role sysname = 'Auditors'
INSERT @Nothing EXEC sp_addrole @Role
INSERT @Nothing EXEC sp_addrolemember @Role, 'Clerk'
INSERT @Nothing EXEC sp_addrole 'Visitors'
INSERT @Nothing EXEC sp_addrolemember 'Visitors', 'Clerk'
INSERT @Nothing EXEC sp_droprolemember 'Visitors', 'Clerk'

-- other logins: a table in the user's default schema @clerk
CREATE TABLE Notes (Id int IDENTITY PRIMARY KEY, Body nvarchar(40))
INSERT INTO Notes (Body) VALUES (N'mine')

-- other logins: a procedure @clerk
CREATE PROCEDURE ReadNotes AS SELECT Body FROM Notes

-- other logins: a view @clerk
CREATE VIEW Desk.Names AS SELECT Name FROM dbo.Customers

-- extended properties: add
EXEC sp_addextendedproperty 'Purpose', N'who''s who', 'SCHEMA', 'dbo', 'TABLE', 'Customers'
EXEC sp_addextendedproperty @name = 'Revision', @value = 3

-- extended properties: update and drop
EXEC sp_updateextendedproperty 'Purpose', N'buyers', 'SCHEMA', 'dbo', 'TABLE', 'Customers'
EXEC sp_dropextendedproperty 'Revision'

-- extended properties: values keep their types
DECLARE @Day datetime = '2020-01-02', @Price money = 1.5
EXEC sp_addextendedproperty 'Reviewed', @Day
EXEC sp_addextendedproperty 'Cost', @Price
EXEC sp_addextendedproperty 'Digest', 0xCAFE

-- extended properties: added by INSERT EXEC
DECLARE @Nothing TABLE (N int)
INSERT @Nothing EXEC sp_addextendedproperty 'Meaning', 'full name', 'SCHEMA', 'dbo', 'TABLE', 'Customers', 'COLUMN', 'Name'

-- functions: sp_babelfish_volatility
CREATE FUNCTION Answer() RETURNS int AS BEGIN RETURN 42 END
GO
EXEC sp_babelfish_volatility 'Answer', 'immutable'

-- partitioning: a function and its schemes
DECLARE @Step int = 10
CREATE PARTITION FUNCTION ByTens (int) AS RANGE RIGHT FOR VALUES (@Step * 2, @Step)
CREATE PARTITION SCHEME Tens AS PARTITION ByTens ALL TO ([PRIMARY])
CREATE PARTITION SCHEME [Three Tens] AS PARTITION ByTens TO ([PRIMARY], [PRIMARY], [PRIMARY])

-- partitioning: boundaries of other types
CREATE PARTITION FUNCTION [By Name] (nvarchar(40)) AS RANGE RIGHT FOR VALUES (N'Zoë''s name, which has over 30 letters', 'b')
CREATE PARTITION FUNCTION ByTime (datetime2(3)) AS RANGE RIGHT FOR VALUES (getdate(), '2020-01-02')
CREATE PARTITION FUNCTION ByPrice (decimal(10, 2)) AS RANGE RIGHT FOR VALUES (1.5, 2.257)
CREATE PARTITION FUNCTION ByHash (varbinary(4)) AS RANGE RIGHT FOR VALUES (0x01, 0xFFEE)
CREATE PARTITION FUNCTION ByToken (uniqueidentifier) AS RANGE RIGHT FOR VALUES (newid())

-- partitioning: drops, one of them rolled back
DROP PARTITION FUNCTION ByTime
GO
BEGIN TRAN DROP PARTITION FUNCTION ByHash ROLLBACK
DROP PARTITION SCHEME [Three Tens]

-- users and rights: GRANT CONNECT
GRANT CONNECT TO guest

-- users and rights: REVOKE CONNECT
REVOKE CONNECT FROM guest

-- databases: ALTER AUTHORIZATION /master
ALTER AUTHORIZATION ON DATABASE::msdb TO Clerk

-- databases: sp_changedbowner /msdb
EXEC sp_changedbowner 'sa'

-- indexes: CREATE FULLTEXT INDEX
EXEC sp_babelfish_configure 'escape_hatch_fulltext', 'ignore'
GO
CREATE TABLE Sales.Pages (Id int NOT NULL, Title varchar(20), Body text)
CREATE UNIQUE INDEX UX_Pages ON Sales.Pages (Id)
CREATE FULLTEXT INDEX ON Sales.[Pages] (Title, Body) KEY INDEX UX_Pages

-- indexes: DROP FULLTEXT INDEX
EXEC sp_babelfish_configure 'escape_hatch_fulltext', 'ignore'
GO
DROP FULLTEXT INDEX ON Sales.Pages

-- functions: with a table variable, which makes it volatile
CREATE FUNCTION Three () RETURNS int AS
BEGIN DECLARE @T TABLE (N int) INSERT @T VALUES (3) RETURN (SELECT MAX(N) FROM @T) END

-- filled columns: tables with and without a key
CREATE TABLE Keyed (Id int PRIMARY KEY, Word varchar(9))
CREATE TABLE Keyless (Id int, Word varchar(9))
INSERT INTO Keyed VALUES (1, '1'), (2, '2')
INSERT INTO Keyless VALUES (1, '1'), (1, '1'), (2, '2')

-- filled columns: NEWID(), unique or with no key
ALTER TABLE Keyed ADD Token uniqueidentifier NOT NULL DEFAULT newid() UNIQUE
ALTER TABLE Keyless ADD Token uniqueidentifier NOT NULL DEFAULT newid()

-- filled columns: the time and IDENTITY, with no key
ALTER TABLE Keyless ADD Seen datetime2 NOT NULL DEFAULT sysdatetime()
ALTER TABLE Keyless ADD Position bigint IDENTITY(3, 3)

-- filled columns: the session's values, which Babelfish calls immutable
ALTER TABLE Keyed ADD Host nvarchar(128) DEFAULT host_name()
ALTER TABLE Keyless ADD Host sysname NOT NULL CONSTRAINT DF_Host DEFAULT host_name()
ALTER TABLE Keyed ADD Author sysname DEFAULT suser_name()
ALTER TABLE Keyed ADD Process int DEFAULT host_id()
ALTER TABLE Keyed ADD Bytes varbinary(8) DEFAULT CAST(host_name() AS varbinary(8))
ALTER TABLE Keyed ADD Nothing int DEFAULT CASE WHEN host_name() IS NULL THEN 1 END

-- filled columns: a function that fails without a client
CREATE FUNCTION NeedsClient () RETURNS int AS BEGIN RETURN 1 / IIF(host_name() IS NULL, 0, 1) END
GO
ALTER TABLE Keyed ADD One int NOT NULL DEFAULT dbo.NeedsClient()
ALTER TABLE Keyless ADD One int NOT NULL DEFAULT dbo.NeedsClient()
ALTER TABLE Kept ADD One int NOT NULL DEFAULT dbo.NeedsClient()

-- filled columns: a function that replay may not run
ALTER TABLE Keyed ADD Three int NOT NULL DEFAULT dbo.Three()
ALTER TABLE Keyless ADD Three int NOT NULL DEFAULT dbo.Three()

-- filled columns: ALTER COLUMN that converts values
ALTER TABLE Keyed ALTER COLUMN Word int
ALTER TABLE Keyed ALTER COLUMN Id bigint
ALTER TABLE Keyless ALTER COLUMN Seen varchar(40)

-- filled columns: after a rollback to a savepoint, and after TRUNCATE
BEGIN TRAN
SAVE TRAN Point
ALTER TABLE Keyed ADD Undone uniqueidentifier DEFAULT newid()
ROLLBACK TRAN Point
-- More DDL here could reuse an undone catalog row's place, which trips an assertion in decoding.
COMMIT
BEGIN TRAN
TRUNCATE TABLE Keyless
ALTER TABLE Keyless ADD Later uniqueidentifier DEFAULT newid()
INSERT INTO Keyless (Id) VALUES (3)
COMMIT

-- sql_variant: constants in a table
CREATE TABLE Loose (Id int, Anything sql_variant DEFAULT 'abc' CHECK (Anything IS NOT NULL))
INSERT INTO Loose VALUES (1, CAST(5 AS int))
INSERT INTO Loose VALUES (2, getdate())
INSERT INTO Loose (Id) VALUES (3)

-- sql_variant: a constant in a view
CREATE VIEW Lettered AS SELECT Id FROM Loose WHERE Anything = 'abc'

-- sql_variant: in rows that are sent again
ALTER TABLE Loose ADD Token uniqueidentifier DEFAULT newid()

-- sql_variant: in new columns
ALTER TABLE Keyed ADD Since sql_variant DEFAULT getdate()
ALTER TABLE Keyed ADD Origin sql_variant DEFAULT host_name()

-- tables: names that are not ASCII
CREATE TABLE [Größe 表] ([Straße] int PRIMARY KEY)
INSERT INTO [Größe 表] VALUES (1)
ALTER TABLE [Größe 表] ADD [Ñ] uniqueidentifier DEFAULT newid()

-- batches: three-part names, and USE within EXEC()
EXEC ('USE tempdb CREATE TABLE Made (Id int PRIMARY KEY)')
CREATE TABLE Shop.dbo.Spelt (Id int PRIMARY KEY)

-- tables: on a partition scheme
CREATE TABLE Readings (Id int PRIMARY KEY, Reading int) ON Tens (Id)
INSERT INTO Readings VALUES (5, 1), (15, 2), (25, 3)

-- partitioning: a table with UNIQUE constraints and an index
CREATE TABLE Berths (Deck int NOT NULL PRIMARY KEY, Code int, Side int, UNIQUE (Deck, Code)) ON Tens (Deck)
ALTER TABLE Berths ADD UNIQUE (Side, Deck)
CREATE INDEX IX_Berths ON Berths (Code) ON Tens (Deck)
INSERT INTO Berths VALUES (5, 1, 1), (25, NULL, 2)

-- tables: a computed column whose LIKE has a class of characters
CREATE TABLE Districts (Id int PRIMARY KEY, Code varchar(9) COLLATE Latin1_General_CS_AS,
                        Numbered AS CASE WHEN Code LIKE '[0-9]%' THEN 1 ELSE 0 END)

-- tables: a descending key, a LIKE check and binary defaults
CREATE TABLE Sales.Vouchers (
    Serial int NOT NULL,
    Code varchar(9) CHECK (Code LIKE 'v%') UNIQUE,
    Seal varbinary(4) DEFAULT 0x0102,
    Extra sql_variant DEFAULT 'none',
    CONSTRAINT PK_Vouchers PRIMARY KEY (Serial DESC))
INSERT INTO Sales.Vouchers (Serial, Code) VALUES (1, 'V1'), (2, 'v2')

-- schemas: names with a closing bracket
CREATE SCHEMA "Bin]1"
GO
CREATE ROLE "Crew]1"
GRANT SELECT ON SCHEMA::"Bin]1" TO "Crew]1"

-- views: DROP VIEW
DROP VIEW Dynamic

-- procedures: DROP PROCEDURE
DROP PROCEDURE Midway

-- functions: DROP FUNCTION
DROP FUNCTION OrdersOf

-- sequences: DROP SEQUENCE
DROP SEQUENCE TicketNumbers

-- types: DROP TYPE
CREATE TYPE Brief FROM int
CREATE TYPE BriefList AS TABLE (Id int)
CREATE TYPE Lasting FROM bit
DROP TYPE Brief
DROP TYPE BriefList

-- databases: a table in master /master
CREATE TABLE Customers (Elsewhere int PRIMARY KEY)

-- databases: USE within a batch /master
USE Shop
CREATE TABLE AfterUse (Id int PRIMARY KEY)
