/*
 * strings.h
 *	  Helpers for C strings, and for lists of them.
 */
#ifndef DDL_SYNC_UTIL_STRINGS_H
#define DDL_SYNC_UTIL_STRINGS_H

#include "nodes/parsenodes.h"
#include "nodes/pg_list.h"

extern char *statement_text(const char *source, int location, int length);
extern char *quoted_list(List *strings, const char *(*quote)(const char *) );
extern const char *quote_string(const char *string);
extern bool list_has_string(List *strings, const char *string);
extern List *array_to_strings(Datum array);
extern Datum strings_to_array(List *strings);
extern bool strings_equal(List *a, List *b);
extern char *comma_join(List *strings);
extern DefElem *make_string_option(const char *name, const char *value);
extern int compare_strings(const ListCell *a, const ListCell *b);
extern List *array_to_oids(Datum array);

#endif /* DDL_SYNC_UTIL_STRINGS_H */
