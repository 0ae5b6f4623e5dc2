/*
 * analyze.h
 *	  Gives the planner statistics on a table that has just been filled.
 */
#ifndef DDL_SYNC_OBJECTS_ANALYZE_H
#define DDL_SYNC_OBJECTS_ANALYZE_H

extern void analyze_table(Oid relid);

#endif /* DDL_SYNC_OBJECTS_ANALYZE_H */
