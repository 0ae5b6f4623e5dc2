/*
 * definition_text.h
 *	  Reads the text of an object's definition, which is its parts in a row.
 */
#ifndef DDL_SYNC_DEFINE_DEFINITION_TEXT_H
#define DDL_SYNC_DEFINE_DEFINITION_TEXT_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "sql/edit.h"

extern Editor *definition_scan(const char *text);
extern bool token_is_keyword(const Editor *text, int token, const char *keyword);
extern int find_keyword(const Editor *text, const char *keyword);
extern char *definition_of(List *parts);
extern bool is_in_other_dialect(const char *sql);
extern bool is_other_dialects_code(const char *sql);
extern List *definition_parts(const char *definition);
extern List *definition_names(const char *definition, const char *keyword);
extern const char *definition_map_roles(const char *definition, Jsonb *role_map);
extern const char *definition_from_publisher(const char *definition, int major, Jsonb *role_map);
extern bool spelled_alike(const Editor *left, const Editor *right);
extern bool casts_only_to_types_in(const Editor *text, const Editor *known);
extern char *head_without_name(const char *definition);

#endif /* DDL_SYNC_DEFINE_DEFINITION_TEXT_H */
