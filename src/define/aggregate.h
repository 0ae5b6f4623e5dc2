/*
 * aggregate.h
 *	  Writes CREATE AGGREGATE, which the server cannot print.
 */
#ifndef DDL_SYNC_DEFINE_AGGREGATE_H
#define DDL_SYNC_DEFINE_AGGREGATE_H

#include "access/htup.h"

extern char *define_aggregate(HeapTuple tuple);

#endif /* DDL_SYNC_DEFINE_AGGREGATE_H */
