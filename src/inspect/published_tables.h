/*
 * published_tables.h
 *	  Asks the publisher for the tables whose rows a subscription gets.
 */
#ifndef DDL_SYNC_INSPECT_PUBLISHED_TABLES_H
#define DDL_SYNC_INSPECT_PUBLISHED_TABLES_H

#include "subscription/remote.h"

typedef struct PublishedTable
{
	char *schema;
	char *name;
	const char *qualified;
	bool is_view;
	bool is_populated; /* false only for a materialized view WITH NO DATA */
	bool gets_changes; /* inserts and updates are published */
	bool gets_deletes;
	bool is_equal; /* its rows were found to be the same on both nodes; see equal_tables.c */
} PublishedTable;

extern List *published_tables(Remote *remote, const Subscription *subscription);
extern List *choose_tables(List *tables, const Subscription *subscription, List *relids);

#endif /* DDL_SYNC_INSPECT_PUBLISHED_TABLES_H */
