/*
 * unbuilt_index.h
 *	  Creates an index with no entries, and builds it later while its table is written.
 */
#ifndef DDL_SYNC_OBJECTS_UNBUILT_INDEX_H
#define DDL_SYNC_OBJECTS_UNBUILT_INDEX_H

#include "nodes/nodes.h"

extern void index_set_state(Oid index, bool is_ready, bool is_valid, bool checks_xmin);
extern void unbuilt_index_ask(Oid table, Oid built);
extern bool unbuilt_index_create(Node *tree, const char *sql);
extern Oid unbuilt_index_take(void);
extern void unbuilt_index_fill(Oid table, Oid index);
extern void unbuilt_index_complete(Oid table, Oid index);
extern void unbuilt_index_give_up(Oid index);

#endif /* DDL_SYNC_OBJECTS_UNBUILT_INDEX_H */
