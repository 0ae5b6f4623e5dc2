/*
 * statement_types.c
 *	  Reads from a parse tree what its statement is about, by statement_list.h.
 */
#include "postgres.h"

#include "compat.h"
#include "replay_adapter.h"
#include "sql/statement_types.h"
#include "util/traits.h"

#define UNPACK(...) __VA_ARGS__
#define STATEMENT(node, facts, handlers) {.tag = T_##node, UNPACK facts},

static const StatementType statement_types[] = {
#include "sql/statement_list.h"
};

/* Return an entry for a statement that the server's own dialect adds, or NULL. */
static const StatementType *
dialect_statement_type(NodeTag tag)
{
	static StatementType *entries = NULL;
	const ReplayStatementType *added = server_traits()->statement_types;
	int count = 0;

	while (added != NULL && added[count].tag != T_Invalid)
		count++;
	if (entries == NULL && count > 0)
		entries = MemoryContextAlloc(TopMemoryContext, sizeof(StatementType) * count);
	for (int i = 0; i < count; i++)
	{
		if (added[i].tag == tag)
		{
			entries[i] = (StatementType){.tag = tag, .type = added[i].object_type};
			return &entries[i];
		}
	}
	return NULL;
}

/* Return the entry for a statement, or NULL if it is no DDL that ddl_sync knows. */
const StatementType *
statement_type_of(Node *tree)
{
	for (size_t i = 0; i < lengthof(statement_types); i++)
	{
		if (statement_types[i].tag == nodeTag(tree))
			return &statement_types[i];
	}
	return dialect_statement_type(nodeTag(tree));
}

static bool
flag_at(Node *tree, size_t offset)
{
	return offset != 0 && *(const bool *) ((char *) tree + offset);
}

static void *
pointer_at(Node *tree, size_t offset)
{
	return offset != 0 ? *(void **) ((char *) tree + offset) : NULL;
}

/* Read the fields that an entry points to out of a tree of its type. */
Subject
statement_subject(const StatementType *type, Node *tree)
{
	IntoClause *into = pointer_at(tree, type->into_at);
	Subject subject = {.type = type->type,
					   .relation = pointer_at(tree, type->relation_at),
					   .object = pointer_at(tree, type->object_at),
					   .if_not_exists = flag_at(tree, type->if_not_exists_at),
					   .missing_ok = flag_at(tree, type->missing_ok_at),
					   .concurrent = flag_at(tree, type->concurrent_at)};

	Assert(type->tag == nodeTag(tree));
	if (type->type_at != 0)
		subject.type = *(const ObjectType *) ((char *) tree + type->type_at);
	if (into != NULL)
		subject.new_relation = into->rel;
	else if (type->creates_relation)
		subject.new_relation = subject.relation;
	return subject;
}

/* Return true if a statement drops something with CASCADE. */
bool
statement_cascades(Node *tree)
{
	ListCell *cell;

	if (IsA(tree, DropStmt))
		return ((DropStmt *) tree)->behavior == DROP_CASCADE;
	if (IsA(tree, DropOwnedStmt))
		return ((DropOwnedStmt *) tree)->behavior == DROP_CASCADE;
	if (!IsA(tree, AlterTableStmt))
		return false;
	foreach(cell, ((AlterTableStmt *) tree)->cmds)
	{
		if (lfirst_node(AlterTableCmd, cell)->behavior == DROP_CASCADE)
			return true;
	}
	return false;
}
