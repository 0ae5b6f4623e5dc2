/*
 * batches.h
 *	  Captures the statements that PL/tsql carries out by itself.
 */
#ifndef DDL_SYNC_BABELFISH_BATCHES_H
#define DDL_SYNC_BABELFISH_BATCHES_H

extern void batches_listen(void);
extern char *full_text_statement(void);
extern char *rename_database_text(const char *database, const char *new_name);

#endif /* DDL_SYNC_BABELFISH_BATCHES_H */
