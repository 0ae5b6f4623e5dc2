/*
 * publication.h
 *	  CREATE and ALTER PUBLICATION: the ddl option, and tables that join or leave.
 */
#ifndef DDL_SYNC_STATEMENTS_PUBLICATION_H
#define DDL_SYNC_STATEMENTS_PUBLICATION_H

#include "capture/statement.h"

extern void lock_publication_options(const Node *tree);
extern void before_publication(Statement *statement);
extern void after_publication_named(const char *name);
extern void after_publication(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_PUBLICATION_H */
