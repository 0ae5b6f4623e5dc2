/*
 * quote.h
 *	  Keeps the names in SQL text from being read as key words by another major.
 */
#ifndef DDL_SYNC_SQL_QUOTE_H
#define DDL_SYNC_SQL_QUOTE_H

#include "nodes/pg_list.h"

#include "sql/edit.h"

extern char *quote_generated(const char *sql);
extern const char *quote_new_key_words(const char *sql, List *settings, int writer, int reader);
extern void check_same_reading(const char *sql, Node *tree, int writer);
extern Editor *scan_as_written(const char *sql, List *settings);
extern char *as_standard_conforming(const char *sql);

#endif /* DDL_SYNC_SQL_QUOTE_H */
