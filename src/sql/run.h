/*
 * run.h
 *	  Parsing and running SQL under known settings and a known role.
 */
#ifndef DDL_SYNC_RUN_H
#define DDL_SYNC_RUN_H

#include "nodes/parsenodes.h"

#include "replay_adapter.h"

extern void set_local(const char *name, const char *value);
extern int pin_settings(void);
extern void unpin_settings(int level);
extern void become_role(Oid role, UserContext *saved);
extern void leave_role(const UserContext *saved);
extern RawStmt *parse_one(const char *sql);
extern void run_utility(RawStmt *statement, const char *source);
extern char *statement_text(const char *source, int location, int length);
extern char *quoted_list(List *strings, const char *(*quote)(const char *) );
extern const char *quote_string(const char *string);
extern bool list_has_string(List *strings, const char *string);
extern List *array_to_strings(Datum array);
extern Datum strings_to_array(List *strings);

#endif /* DDL_SYNC_RUN_H */
