/*
 * dispatch_table.c
 *	  Finds the functions that capture a statement, by sql/statement_list.h.
 */
#include "postgres.h"

#include "capture/follow_exceptions.h"
#include "capture/no_ops.h"
#include "compat.h"
#include "statements/alter_table.h"
#include "statements/create_table.h"
#include "statements/dispatch_table.h"
#include "statements/drop.h"
#include "statements/function.h"
#include "statements/grant.h"
#include "statements/index.h"
#include "statements/owner.h"
#include "statements/policy.h"
#include "statements/publication.h"
#include "statements/reload_tables.h"
#include "statements/rename.h"
#include "statements/sequence.h"
#include "statements/subscription.h"

#define UNPACK(...) __VA_ARGS__
#define STATEMENT(node, facts, handlers) {.tag = T_##node, UNPACK handlers},

static const StatementHandlers statement_handlers[] = {
#include "sql/statement_list.h"
};

/* Never returns NULL: a statement with no entry has no handlers. */
const StatementHandlers *
handlers_for(Node *tree)
{
	static const StatementHandlers none = {0};

	for (size_t i = 0; i < lengthof(statement_handlers); i++)
	{
		if (statement_handlers[i].tag == nodeTag(tree))
			return &statement_handlers[i];
	}
	return &none;
}
