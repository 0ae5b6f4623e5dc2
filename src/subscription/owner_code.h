/*
 * owner_code.h
 *	  Runs a generated statement so that no code of an object's owner gets other rights.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_OWNER_CODE_H
#define DDL_SYNC_SUBSCRIPTION_OWNER_CODE_H

#include "nodes/nodes.h"

#include "objects/relations.h"

/* A statement that one role runs about an object of another. */
typedef struct OwnedStatement
{
	Oid runner;
	const char *owner;		/* the object's, now or once it is complete; NULL if it has none */
	const TableName *table; /* a table that is the runner's until it is complete, or NULL */

	/* Runs the statement as the given role.  May be called again after an error. */
	void (*run)(const void *argument, Oid role);
	const void *argument;
} OwnedStatement;

extern void run_for_owner(const OwnedStatement *statement);
extern const char *new_owner_in(Node *tree);
extern const char *new_table_owner_in(const char *sql);
extern const char *final_table_owner(List *steps);
extern const char *relation_owner_name(Oid relid);

#endif /* DDL_SYNC_SUBSCRIPTION_OWNER_CODE_H */
