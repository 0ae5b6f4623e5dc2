/*
 * tables.c
 *	  Refuses to publish the tables whose rows IvorySQL would not replicate right.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "tables.h"

/* IvorySQL's apply worker fails on every row for a table WITH ROWID. */
static void
refuse_rowid(Relation table, const char *name)
{
	if (table->rd_rel->relhasrowid)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replicate table \"%s\", which has a ROWID", name),
				errdetail("IvorySQL's logical replication cannot apply rows to such a table."),
				errhint("Create the table WITHOUT ROWID and with ivorysql.default_with_rowids off, "
						"run ALTER TABLE %s SET WITHOUT ROWID, or leave it out of the publication.",
						name));
}

/* Check a table that is published with DDL, unless another transaction has dropped it. */
void
check_table(Oid relid)
{
	Relation table = try_table_open(relid, AccessShareLock);
	const char *name;

	if (table == NULL)
		return;
	name = quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
									  RelationGetRelationName(table));
	refuse_rowid(table, name);
	table_close(table, AccessShareLock);
}
