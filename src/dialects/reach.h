/*
 * reach.h
 *	  Limits a statement that says ALL to the objects that it reached on the publisher.
 */
#ifndef DDL_SYNC_DIALECTS_REACH_H
#define DDL_SYNC_DIALECTS_REACH_H

#include "nodes/parsenodes.h"
#include "utils/jsonb.h"

#include "message/message.h"

/* A JSON array of the names of the triggers or routines that ALL stood for on the publisher. */
#define PROPERTY_REACHED "reached"

/* How many objects the roles of a REASSIGN OWNED had on the publisher. */
#define PROPERTY_REASSIGNED "reassigned"

/* On the publisher */
extern List *note_reached_triggers(List *properties, const AlterTableStmt *tree, Oid table);
extern List *note_reached_routines(List *properties, const GrantStmt *tree, List *publications);

/* On the subscriber */
extern List *unreached_triggers(Node *tree, const char *reached);
extern void restore_triggers(List *triggers);
extern bool limit_to_reached_routines(Node *tree, const char *reached);
extern bool owns_more_than_publisher(const Message *message, Jsonb *role_map);

#endif /* DDL_SYNC_DIALECTS_REACH_H */
