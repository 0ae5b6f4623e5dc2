/*
 * retire_rows.c
 *	  Keeps a copy of a table's rows in a retired table, while the table itself stays.
 *
 * Under on_drop = 'retire' this saves what a replay would take from a table that lives
 * on: a column of the subscriber's own, or its own rows.  It has two steps, because no
 * table can be created while the server is in the middle of a drop.
 *
 * Only output functions see the values, and those are never an ordinary role's code.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/defrem.h"
#include "executor/executor.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/tuplestore.h"

#include "apply/retire.h"
#include "apply/retire_rows.h"
#include "compat.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/row_scan.h"
#include "replay_adapter.h"
#include "sql/run.h"
#include "subscription/own_ddl.h"
#include "util/extension.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/user.h"

/* Return the shape of the copy.  A type that is not built in may yet be dropped, and so is text. */
static TupleDesc
shape_of_copy(Relation table)
{
	int count = 0;
	TupleDesc shape;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
		count += column_stores_data(TupleDescAttr(RelationGetDescr(table), i));
	shape = CreateTemplateTupleDesc(count);
	for (int i = 0, next = 1; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
		bool is_built_in = column->atttypid < FirstNormalObjectId;

		if (column_stores_data(column))
			TupleDescInitEntry(shape, (AttrNumber) next++, NameStr(column->attname),
							   is_built_in ? column->atttypid : TEXTOID, -1, 0);
	}
	TupleDescFinalize(shape);
	return shape;
}

/* Add a row of the table.  The caller pins the settings for rows. */
void
retiring_rows_add(RetiringRows *saved, TupleTableSlot *row)
{
	Datum *values = palloc(sizeof(Datum) * saved->shape->natts);
	bool *nulls = palloc(sizeof(bool) * saved->shape->natts);

	slot_getallattrs(row);
	for (int i = 0, next = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, i);
		Datum value = row->tts_values[i];
		bool is_varlena;
		Oid output;

		if (!column_stores_data(column))
			continue;
		nulls[next] = row->tts_isnull[i];
		if (!nulls[next] && column->atttypid >= FirstNormalObjectId)
		{
			getTypeOutputInfo(column->atttypid, &output, &is_varlena);
			value = CStringGetTextDatum(OidOutputFunctionCall(output, value));
		}
		else if (!nulls[next] && column->attlen == -1)
			value = PointerGetDatum(PG_DETOAST_DATUM(value)); /* its TOAST table may be emptied */
		values[next++] = value;
	}
	tuplestore_putvalues(saved->rows, saved->shape, values, nulls);
}

/* Begin to collect rows of a plain table that the caller has locked, for retire_rows(). */
RetiringRows *
retiring_rows_begin(Oid relid)
{
	RetiringRows *saved = palloc(sizeof(RetiringRows));
	Relation table = table_open(relid, NoLock);

	*saved = (RetiringRows){relid, table_name_of(relid), shape_of_copy(table),
							tuplestore_begin_heap(false, false, work_mem)};
	table_close(table, NoLock);
	return saved;
}

/* The same, with all of its rows. */
RetiringRows *
retiring_rows_read(Oid relid)
{
	RowScan *scan = row_scan_begin(relid);
	RetiringRows *saved = retiring_rows_begin(relid);
	int level = pin_settings_for_rows();

	while (row_scan_next(scan))
		retiring_rows_add(saved, scan->row);
	unpin_settings(level);
	row_scan_end(scan);
	return saved;
}

/* A role that default privileges let read the copy need not have been able to read the original. */
static void
revoke_default_privileges(Oid copy)
{
	bool isnull;
	Datum acl =
		SysCacheGetAttr(RELOID, SearchSysCacheCopy1(RELOID, copy), Anum_pg_class_relacl, &isnull);
	List *grantees = list_make1("PUBLIC");
	Oid *members;

	if (isnull)
		return;
	for (int i = aclmembers(DatumGetAclP(acl), &members) - 1; i >= 0; i--)
	{
		if (members[i] != MySubscription->owner)
			grantees = lappend(grantees, unconstify(char *, (const char *) role_name(members[i])));
	}
	run_own_ddl(MySubscription->owner,
				psprintf("REVOKE ALL ON %s FROM %s", relation_name(copy), comma_join(grantees)));
}

/* Create a table for the subscription's owner, who may have no right to do so in this schema. */
static void
create_table(const TableName *name, const char *columns)
{
	char *create = psprintf("CREATE TABLE %s (%s) USING heap", table_name_text(name), columns);
	char *give = psprintf("ALTER TABLE %s OWNER TO %s", table_name_text(name),
						  role_name(MySubscription->owner));
	UserContext user;

	if (strcmp(name->schema, RETIRED_SCHEMA) == 0)
	{
		run_own_ddl(MySubscription->owner, create);
		return;
	}
	become_role(BOOTSTRAP_SUPERUSERID, &user);
	run_utility(parse_one(create), create);
	run_utility(parse_one(give), give);
	leave_role(&user);
}

static void
store_rows(const Message *cause, RetiringRows *saved, const TableName *name)
{
	TupleTableSlot *row = MakeSingleTupleTableSlot(saved->shape, &TTSOpsMinimalTuple);
	List *columns = NIL;
	Relation copy;

	for (int i = 0; i < saved->shape->natts; i++)
		columns = lappend(
			columns,
			psprintf("%s %s", quote_identifier(NameStr(TupleDescAttr(saved->shape, i)->attname)),
					 format_type_extended(TupleDescAttr(saved->shape, i)->atttypid, -1,
										  FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY)));
	create_table(name, comma_join(columns));
	revoke_default_privileges(table_by_name(name));
	copy = table_open(table_by_name(name), AccessExclusiveLock);
	while (tuplestore_gettupleslot(saved->rows, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		table_tuple_insert(copy, row, GetCurrentCommandId(true),
						   object_stays_local(relation_address(RelationGetRelid(copy)))
							   ? TABLE_INSERT_NO_LOGICAL
							   : 0,
						   NULL);
	}
	table_close(copy, NoLock);
	ExecDropSingleTupleTableSlot(row);
	CommandCounterIncrement();
	retirement_note(cause, psprintf("the rows that table %s had are now in %s",
									table_name_text(saved->name), table_name_text(name)));
}

/* Create a retired table with the rows, if there are any. */
void
retire_rows(const Message *cause, RetiringRows *saved)
{
	if (tuplestore_tuple_count(saved->rows) > 0)
		store_rows(cause, saved,
				   make_table_name(RETIRED_SCHEMA,
								   retired_name(saved->name->name, saved->table, InvalidOid)));
	tuplestore_end(saved->rows);
}

/*
 * The same, but in the extension's own schema.  A repair leaves the rest of the database as the
 * publisher has it, and what it has put aside is not sent to this node's own subscribers.
 */
void
retire_rows_locally(const Message *cause, RetiringRows *saved)
{
	store_rows(cause, saved,
			   make_table_name(EXTENSION_NAME, ChooseRelationName("retired", saved->name->name,
																  psprintf("%u", saved->table),
																  extension_schema(), false)));
	tuplestore_end(saved->rows);
}
