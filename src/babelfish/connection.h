/*
 * connection.h
 *	  Makes up for the TDS connection that an apply worker does not have.
 */
#ifndef DDL_SYNC_BABELFISH_CONNECTION_H
#define DDL_SYNC_BABELFISH_CONNECTION_H

extern void connection_init(void);
extern void run_rewritten_in_batch(const char *sql);
extern void run_database_rename(const char *sql);

#endif /* DDL_SYNC_BABELFISH_CONNECTION_H */
