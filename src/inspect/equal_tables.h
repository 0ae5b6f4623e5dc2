/*
 * equal_tables.h
 *	  Finds, in one query for many tables, those that have the same rows on both nodes.
 */
#ifndef DDL_SYNC_INSPECT_EQUAL_TABLES_H
#define DDL_SYNC_INSPECT_EQUAL_TABLES_H

#include "inspect/published_tables.h"

/* A pass over some tables, which sets PublishedTable.is_equal. */
typedef struct EqualTables
{
	Remote *remote;
	const Subscription *subscription;
	List *tables;	   /* PublishedTables */
	const char *first; /* statements that the publisher runs before each query, or "" */
	bool any_size;	   /* also compare tables that are not small */
	int judged;		   /* the tables before this position have been looked at */
} EqualTables;

extern void equal_tables_judge_more(EqualTables *pass);

#endif /* DDL_SYNC_INSPECT_EQUAL_TABLES_H */
