/*
 * copy_schema.c
 *	  copy_schema = true: creates what the publications hold, inside CREATE
 *	  SUBSCRIPTION.
 *
 * A slot's snapshot cannot line the schema up with the stream, because the
 * server prints definitions from its current catalogs whatever the snapshot.
 * So DDL on the publisher is held back while we read, and the subscription
 * starts at the position where the hold began.  Rows from before that position
 * come with the first copy.
 *
 * The slot is made before the hold, since making one waits for transactions
 * that the hold could be keeping waiting.  It is temporary until the last step,
 * so whatever fails, it goes with our connection, and the schema with our
 * transaction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_replication_origin.h"
#include "commands/defrem.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "parser/parser.h"
#include "replication/origin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/pg_lsn.h"

#include "admin/admin.h"
#include "apply/apply.h"
#include "capture/capture.h"
#include "catalog/definition.h"
#include "catalog/objects.h"
#include "catalog/scope.h"
#include "compat.h"
#include "ddl_sync.h"
#include "sql/run.h"

PG_FUNCTION_INFO_V1(ddl_sync_table_definitions);

#define PROGRESS_EVERY 1000

struct SchemaCopy
{
	Remote *remote;
	Options options;
	char *draft_slot; /* NULL if the user brings a slot */
	const char *slot;
	bool failover;
	XLogRecPtr start;
	int64 statements;
};

static void
emit_steps(ReturnSetInfo *result, Oid table, List *steps)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		Datum values[] = {CStringGetTextDatum(relation_schema(table)),
						  CStringGetTextDatum(get_rel_name(table)), strings_to_array(lfirst(cell))};
		bool nulls[] = {false, false, false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

/* On the publisher: the steps that create the publications' tables, foreign keys last. */
Datum
ddl_sync_table_definitions(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync definitions", ALLOCSET_DEFAULT_SIZES);
	List *publications = NIL;
	List *tables = NIL;
	ListCell *cell;
	int level;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, array_to_strings(PG_GETARG_DATUM(0)))
	{
		publications = lappend(publications, publication_by_name(lfirst(cell)));
		tables = list_concat(tables, publication_tables(llast(publications)));
	}
	tables = parents_first(tables);
	level = pin_settings();
	for (int pass = 0; pass < 2; pass++)
	{
		foreach(cell, tables)
		{
			MemoryContext caller = MemoryContextSwitchTo(scratch);
			Oid table = lfirst_oid(cell);
			DdlPublication *publication = linitial(publications_holding(publications, table));
			List *steps;

			if (pass == 0)
				steps = list_concat(list_concat(define_surroundings(table, publication),
												define_table(table, publication)),
									define_ownership(table, publication));
			else
				steps = define_constraints(table, publication, "f");
			emit_steps(result, table, steps);
			MemoryContextSwitchTo(caller);
			MemoryContextReset(scratch);
		}
	}
	unpin_settings(level);
	return (Datum) 0;
}

static void
name_statement(void *sql)
{
	errcontext("copy_schema, statement: %s", (char *) sql);
}

static void
run(SchemaCopy *copy, const char *sql)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync copy_schema", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	ErrorContextCallback context = {error_context_stack, name_statement, unconstify(char *, sql)};

	error_context_stack = &context;
	sql = map_roles(sql, copy->options.role_map);
	run_utility(parse_one(sql), sql);
	error_context_stack = context.previous;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	if (++copy->statements % PROGRESS_EVERY == 0)
		ereport(NOTICE,
				errmsg("copy_schema: %lld statements so far", (long long) copy->statements));
}

/* Tables that are here already are left as they are, as for one that joins later. */
static void
create_from_definitions(SchemaCopy *copy, List *publications, Kinds kinds)
{
	List *rows =
		remote_query(copy->remote, 2 + STEP_WIDTH,
					 psprintf("SELECT table_schema, table_name, step[1], step[2], step[3], "
							  "step[4], step[5], step[6] FROM ddl_sync.table_definitions(%s)",
							  remote_name_array(publications)));
	ListCell *cell;

	foreach(cell, rows)
	{
		if (OidIsValid(relation_by_parts(lfirst(cell))))
			lfirst(cell) = NIL;
	}
	foreach(cell, rows)
	{
		Step *step = list_copy_tail(lfirst(cell), 2);

		if (step != NIL && (step_kind(step) & kinds) && !name_exists(step))
			run(copy, step_sql(step));
	}
}

static bool
is_own_extension(const char *name)
{
	return strcmp(name, EXTENSION_NAME) == 0;
}

static bool
only_sets_pg_attver(const AlterTableStmt *tree)
{
	AlterTableCmd *command = linitial(tree->cmds);

	return command->subtype == AT_SetOptions && list_length((List *) command->def) == 1 &&
		   options_find((List *) command->def, "pg_attver") != NULL;
}

/* Takes out the bookkeeping that some builds keep among a column's options. */
static char *
without_pg_attver(char *sql)
{
	Editor *editor = editor_open(sql);

	for (int i = 0; i < editor->count; i++)
	{
		if (editor_is_word(editor, i, "pg_attver"))
		{
			bool first = editor->tokens[i - 1].symbol == '(';

			editor_replace(editor, first ? i : i - 1, first ? i + 4 : i + 3, "");
		}
	}
	return editor_result(editor);
}

/* The relation that a statement of a dump alters, grants or comments on, or NULL. */
static RangeVar *
altered_relation(Node *tree, Subject subject)
{
	if (IsA(tree, GrantStmt) && IsA(linitial(((GrantStmt *) tree)->objects), RangeVar))
		return linitial(((GrantStmt *) tree)->objects);
	if (subject.type == OBJECT_COLUMN && subject.object != NULL)
		return makeRangeVarFromNameList(list_delete_last(list_copy((List *) subject.object)));
	return IsA(tree, AlterTableStmt) || IsA(tree, IndexStmt) ? subject.relation : NULL;
}

static bool
is_wanted(Node *tree, Kinds kinds)
{
	const Command *command = command_for(tree);
	RangeVar *relation;
	Subject subject;

	if (command == NULL)
		return false;
	subject = command_subject(command, tree);
	if ((IsA(tree, CreateExtensionStmt) &&
		 is_own_extension(((CreateExtensionStmt *) tree)->extname)) ||
		(subject.type == OBJECT_EXTENSION && subject.object &&
		 is_own_extension(strVal(subject.object))) ||
		(IsA(tree, AlterTableStmt) && only_sets_pg_attver((AlterTableStmt *) tree)))
		return false;

	/* Tables need their schemas, whatever the kinds. */
	if (IsA(tree, CreateSchemaStmt))
		return !OidIsValid(get_namespace_oid(((CreateSchemaStmt *) tree)->schemaname, true));

	/* A dump says TABLE of views too, which we may have left out. */
	relation = altered_relation(tree, subject);
	if (relation != NULL && !IsA(tree, IndexStmt))
	{
		Oid relid = RangeVarGetRelid(relation, NoLock, true);

		return OidIsValid(relid) && (kinds & object_kind(relation_address(relid))) &&
			   (!IsA(tree, AlterTableStmt) || !relation_is_table(relid) ||
				(kinds & subcommand_kind(linitial(((AlterTableStmt *) tree)->cmds), relid)));
	}
	return (kinds & object_type_kind(subject.type)) &&
		   (relation == NULL || OidIsValid(RangeVarGetRelid(relation, NoLock, true)));
}

static void
create_from_dump(SchemaCopy *copy, const char *conninfo, Kinds kinds)
{
	char *script = dump_schema(conninfo);
	ListCell *cell;

	foreach(cell, raw_parser(script, RAW_PARSE_DEFAULT))
	{
		RawStmt *raw = lfirst(cell);
		char *sql = statement_text(script, raw->stmt_location, raw->stmt_len);
		VariableSetStmt *setting = (VariableSetStmt *) raw->stmt;

		if (IsA(setting, VariableSetStmt) && strncmp(setting->name, "default_table", 13) == 0)
			set_local(setting->name, ExtractSetVariableArgs(setting));
		else if (is_wanted(raw->stmt, kinds))
			run(copy, IsA(raw->stmt, AlterTableStmt) && strstr(sql, "pg_attver")
						  ? without_pg_attver(sql)
						  : sql);
	}
}

/* No table sync copies these, and no refresh can run while DDL is held. */
static void
fill_materialized_views(SchemaCopy *copy)
{
	ListCell *cell;

	foreach(cell, remote_query(copy->remote, 2,
							   "SELECT schemaname, matviewname FROM pg_matviews "
							   "WHERE ispopulated AND schemaname <> '" EXTENSION_NAME "'"))
	{
		Oid relid = relation_by_parts(lfirst(cell));
		MemoryContext scratch;
		List *columns = NIL;
		bool last = false;
		char *column;

		if (get_rel_relkind(relid) != RELKIND_MATVIEW || matview_is_populated(relid))
			continue;
		for (AttrNumber i = 1; (column = get_attname(relid, i, true)) != NULL; i++)
			columns = lappend(columns, column);
		remote_query(copy->remote, 0,
					 psprintf("DECLARE view_rows CURSOR FOR SELECT %s FROM %s",
							  columns ? quoted_list(columns, quote_identifier) : "1",
							  relation_name(relid)));
		scratch = AllocSetContextCreate(CurrentMemoryContext, "ddl_sync view rows",
										ALLOCSET_DEFAULT_SIZES);
		while (!last)
		{
			MemoryContext caller = MemoryContextSwitchTo(scratch);
			List *rows = remote_query(copy->remote, Max(list_length(columns), 1),
									  "FETCH 1000 FROM view_rows");
			Loader *loader = loader_open(relid, columns, false);

			last = rows == NIL;
			loader_add(loader, rows);
			loader_close(loader, last);
			MemoryContextSwitchTo(caller);
			MemoryContextReset(scratch);
		}
		remote_query(copy->remote, 0, "CLOSE view_rows");
	}
}

/* Makes the slot that the statement would have made, and tells it not to. */
static void
draft_slot(SchemaCopy *copy, CreateSubscriptionStmt *statement)
{
	DefElem *name = options_find(statement->options, "slot_name");
	char *draft = psprintf(
		"ddl_sync_copy_%s",
		(char *) linitial(linitial(remote_query(copy->remote, 1, "SELECT pg_backend_pid()"))));

	PreventInTransactionBlock(true, "CREATE SUBSCRIPTION ... WITH (copy_schema = true)");
	copy->slot = name ? defGetString(name) : statement->subname;
	copy->failover = options_flag(statement->options, "failover", false);
	if (remote_query(copy->remote, 1,
					 psprintf("SELECT 1 FROM pg_replication_slots WHERE slot_name = %s",
							  quote_string(copy->slot))) != NIL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("replication slot \"%s\" already exists on the publisher", copy->slot),
				errhint("Choose another slot_name, or use it with create_slot = false."));
	remote_query(
		copy->remote, 1,
		psprintf("SELECT lsn FROM pg_create_logical_replication_slot('%s', 'pgoutput', true)",
				 draft));
	copy->draft_slot = draft;
	(void) options_take(&statement->options, "create_slot");
	statement->options =
		lappend(statement->options, makeDefElem("create_slot", (Node *) makeString("false"), -1));
}

SchemaCopy *
schema_copy_begin(Remote *remote, CreateSubscriptionStmt *statement, Options options)
{
	SchemaCopy *copy = palloc0(sizeof(SchemaCopy));
	Kinds kinds = options.kinds & KINDS_ALL ? options.kinds : KINDS_ALL;
	bool all_tables =
		remote_query(
			remote, 1,
			psprintf("SELECT 1 FROM pg_publication WHERE puballtables AND pubname = ANY (%s)",
					 remote_name_array(statement->publication))) != NIL;
	int level;

	copy->remote = remote;
	copy->options = options;
	if (options_flag(statement->options, "create_slot", true))
		draft_slot(copy, statement);
	ereport(NOTICE,
			errmsg("copy_schema: reading the publisher's schema; DDL there waits meanwhile"));
	remote_query(remote, 0, "BEGIN");
	copy->start = DatumGetLSN(DirectFunctionCall1(
		pg_lsn_in, CStringGetDatum(
					   linitial(linitial(remote_query(remote, 1, "SELECT ddl_sync.hold_ddl()"))))));

	level = NewGUCNestLevel();
	settings_apply(NIL);
	(void) pin_settings();
	if (all_tables && (kinds & ~KINDS_OF_TABLES))
		create_from_dump(copy, statement->conninfo, kinds);
	else
		create_from_definitions(copy, statement->publication, kinds);
	if (all_tables && (kinds & KIND_VIEW))
		fill_materialized_views(copy);
	AtEOXact_GUC(false, level);
	ereport(NOTICE, errmsg("copy_schema: done, %lld statements", (long long) copy->statements));
	return copy;
}

/* The hold has lasted until now, so the server has listed the same tables as we did. */
void
schema_copy_finish(SchemaCopy *copy, Oid subid)
{
	char origin[NAMEDATALEN];

	remote_query(copy->remote, 0, "COMMIT");
	if (copy->draft_slot != NULL)
	{
		remote_query(copy->remote, 1,
					 psprintf("SELECT lsn FROM pg_copy_logical_replication_slot('%s', %s, false)",
							  copy->draft_slot, quote_string(copy->slot)));
		remote_query(copy->remote, 1,
					 psprintf("SELECT pg_drop_replication_slot('%s')", copy->draft_slot));
		if (copy->failover)
			remote_query(copy->remote, 0,
						 psprintf("ALTER_REPLICATION_SLOT %s (FAILOVER true)",
								  quote_identifier(copy->slot)));
		ereport(NOTICE, errmsg("created replication slot \"%s\" on publisher", copy->slot));
	}
	remote_close(copy->remote);

	apply_origin_name(subid, origin, sizeof(origin));
	LockRelationOid(ReplicationOriginRelationId, RowExclusiveLock);
	replorigin_advance(replorigin_by_name(origin, false), copy->start, InvalidXLogRecPtr, true,
					   true);
}
