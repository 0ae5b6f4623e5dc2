/*
 * capture.h
 *	  Tells ddl_sync about the T-SQL statements that run.
 */
#ifndef DDL_SYNC_BABELFISH_CAPTURE_H
#define DDL_SYNC_BABELFISH_CAPTURE_H

extern void capture_check_table(Oid table);
extern void capture_init(void);
extern void capture_watch_statements(void);

#endif /* DDL_SYNC_BABELFISH_CAPTURE_H */
