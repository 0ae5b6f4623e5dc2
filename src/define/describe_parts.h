/*
 * describe_parts.h
 *	  Describes one table, part of a table, type or routine, without a query.
 */
#ifndef DDL_SYNC_DESCRIBE_PARTS_H
#define DDL_SYNC_DESCRIBE_PARTS_H

#include "catalog/objectaddress.h"

#include "compat.h"

/* What a definition may say of other things than its object. */
typedef struct DescribeScope
{
	bool all_relations; /* it may name any parent, or else... */
	List *relations;	/* ...only these, by OID in ascending order */
	List *publications; /* no default or partition key that all of these hide */
	bool is_flat;		/* nothing about partitioning or inheritance */
	bool is_unowned;	/* nothing about the column that owns a sequence */
} DescribeScope;

extern bool scope_has_relation(const DescribeScope *scope, Oid relid);
extern bool class_is_described_directly(Oid class);
extern List *direct_definitions(ObjectAddress object, const DescribeScope *scope);

#endif /* DDL_SYNC_DESCRIBE_PARTS_H */
