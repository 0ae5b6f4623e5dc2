/*
 * statistics.h
 *	  Gives the planner statistics before a cutover, where autovacuum has not yet.
 */
#ifndef DDL_SYNC_CUTOVER_STATISTICS_H
#define DDL_SYNC_CUTOVER_STATISTICS_H

extern void analyze_new_tables(int timeout_ms);

#endif /* DDL_SYNC_CUTOVER_STATISTICS_H */
