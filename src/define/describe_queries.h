/*
 * describe_queries.h
 *	  The catalog queries behind ddl_sync.describe(), one for each class of
 *	  object.
 */
#ifndef DDL_SYNC_DEFINE_DESCRIBE_QUERIES_H
#define DDL_SYNC_DEFINE_DESCRIBE_QUERIES_H

/*
 * describe_queries.c.  A query takes the OIDs of the relations to describe as
 * $1.  Its columns are: kind, the relation that the object is or belongs to,
 * the three parts of its address, definition, owner, privileges, and the
 * privileges that it would have by default.
 */
typedef struct DescribeQuery
{
	bool of_tables;	 /* can any form of publication hold such objects? */
	const char *sql; /* NULL ends the array */
} DescribeQuery;

extern const DescribeQuery describe_queries[];

#endif /* DDL_SYNC_DEFINE_DESCRIBE_QUERIES_H */
