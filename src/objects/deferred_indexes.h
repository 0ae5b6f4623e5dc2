/*
 * deferred_indexes.h
 *	  Builds the indexes of an empty table once, after a COPY has filled it.
 */
#ifndef DDL_SYNC_OBJECTS_DEFERRED_INDEXES_H
#define DDL_SYNC_OBJECTS_DEFERRED_INDEXES_H

#include "utils/relcache.h"

extern void deferred_indexes_begin(Relation target);
extern void deferred_indexes_build(void);
extern void deferred_indexes_await_readers(void);
extern void deferred_indexes_hand_over(void);

#endif /* DDL_SYNC_OBJECTS_DEFERRED_INDEXES_H */
