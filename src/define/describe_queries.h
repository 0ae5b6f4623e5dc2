/*
 * describe_queries.h
 *	  The catalog queries behind ddl_sync.describe(), one for each class of
 *	  object.
 */
#ifndef DDL_SYNC_DEFINE_DESCRIBE_QUERIES_H
#define DDL_SYNC_DEFINE_DESCRIBE_QUERIES_H

/*
 * A query may use $1, the OIDs of the relations to describe, if its class is one
 * that describe_parts.c defines.  Its columns are the three parts of an object's
 * address, its definition, owner and privileges, and the privileges that it would
 * have by default.
 */
typedef struct DescribeQuery
{
	Oid class;
	bool of_tables;	 /* can any form of publication hold such objects? */
	const char *sql; /* NULL ends the array */
} DescribeQuery;

extern const DescribeQuery describe_queries[];

#endif /* DDL_SYNC_DEFINE_DESCRIBE_QUERIES_H */
