/*
 * json.h
 *	  The little JSON that messages and labels need.
 */
#ifndef DDL_SYNC_UTIL_JSON_H
#define DDL_SYNC_UTIL_JSON_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"
#include "utils/jsonb.h"

extern Jsonb *json_parse(const char *text);
extern JsonbValue *json_field(Jsonb *object, const char *key);
extern char *json_string(const JsonbValue *value, const char *what);
extern List *json_strings(const JsonbValue *value, const char *what, bool nulls_ok);
extern List *json_tuples(const JsonbValue *value, const char *what, int width, bool nulls_ok);
extern List *json_pairs(const JsonbValue *value, const char *what);
extern List *json_parse_rows(const char *text, int width);
extern void json_append_strings(StringInfo json, List *strings);
extern void json_append_tuples(StringInfo json, List *tuples);
extern void json_append_pairs(StringInfo json, List *pairs);

#endif /* DDL_SYNC_UTIL_JSON_H */
