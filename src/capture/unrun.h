/*
 * unrun.h
 *	  Statements that pg_sync_ddl() sends without running them.
 */
#ifndef DDL_SYNC_UNRUN_H
#define DDL_SYNC_UNRUN_H

#include "capture/capture.h"

/* fit.c */
typedef enum Fit
{
	FIT_WHOLE,	/* the publication may carry the text as it stands */
	FIT_NONE,	/* it is not about the publication's tables */
	FIT_PART,	/* it is, but also names what the publication hides */
	FIT_UNKNOWN /* it names a relation that does not exist here */
} Fit;

extern RangeVar *new_table(const Statement *statement);
extern List *named_relations(const Statement *statement);
extern Oid find_named_relation(const Statement *statement, const RangeVar *name);
extern bool publishes_schema_of(const DdlPublication *publication, const RangeVar *name);
extern bool would_cover(const DdlPublication *publication, Node *create, const RangeVar *name);
extern Fit statement_fit(const Statement *statement, const DdlPublication *publication);

/* unrun.c */
extern void send_unrun(Node *tree, const char *sql, List *publications, bool idle);

#endif /* DDL_SYNC_UNRUN_H */
