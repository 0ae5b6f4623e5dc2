/*
 * describe.h
 *	  Describing a database's schema, and comparing two descriptions.
 */
#ifndef DDL_SYNC_DESCRIBE_H
#define DDL_SYNC_DESCRIBE_H

#include "admin/admin.h"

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

/* describe.c.  An object may have several facts, which together define it. */
typedef struct Fact
{
	const char *kind;
	const char *parent; /* the object without which it cannot exist, or NULL */
	const char *object;
	const char *definition;
} Fact;

extern List *describe_database(void);
extern List *describe_tables(List *tables);
extern void return_text_row(FunctionCallInfo fcinfo, const char *const *columns);

/* diff.c */
typedef struct PublisherSchema
{
	List *facts; /* with the subscription's role map applied */
	int major;
	bool all_tables;
} PublisherSchema;

typedef struct Difference
{
	const char *object;
	const char *publisher; /* NULL where the object is absent */
	const char *subscriber;
} Difference;

extern PublisherSchema *publisher_schema(Remote *remote, const Subscription *subscription);
extern List *schema_differences(const PublisherSchema *schema, Kinds kinds);

/* sequence_lag.c */
typedef struct SequenceLag
{
	const char *name;
	const char *publisher; /* its state in words; both are NULL if either cannot be read */
	const char *subscriber;
} SequenceLag;

extern List *sequence_lags(Remote *remote, const PublisherSchema *schema, const char *publications);

#endif /* DDL_SYNC_DESCRIBE_H */
