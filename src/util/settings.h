/*
 * settings.h
 *	  The settings that change what SQL text means, and how values are printed.
 */
#ifndef DDL_SYNC_UTIL_SETTINGS_H
#define DDL_SYNC_UTIL_SETTINGS_H

#include "nodes/pg_list.h"

extern void set_local(const char *name, const char *value);
extern void silence_escape_warnings(void);
extern List *settings_capture(void);
extern void settings_apply(List *settings);
extern int pin_settings(void);
extern int pin_settings_for_names(void);
extern int pin_settings_for_author(void);
extern int pin_settings_for_rows(void);
extern char *pinned_connection_options(void);
extern bool settings_are_pinned(void);
extern void unpin_settings(int level);
extern char *search_path_capture(void);
extern char *setting_as_sql(const char *name, const char *value);
extern char *settings_to_read(const char *sql, List *settings);

#endif /* DDL_SYNC_UTIL_SETTINGS_H */
