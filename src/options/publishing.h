/*
 * publishing.h
 *	  What a database needs for as long as one of its publications carries DDL.
 */
#ifndef DDL_SYNC_OPTIONS_PUBLISHING_H
#define DDL_SYNC_OPTIONS_PUBLISHING_H

#include "options/publication.h"

#define PRELOAD_SETTING "session_preload_libraries"

extern bool list_has_library(const char *setting);
extern bool library_reaches_all_roles(void);
extern void set_preloading(bool wanted);
extern void store_setting(Oid database, Oid role, const char *name, const char *value);
extern void set_database_setting(const char *name, const char *value);
extern void lock_publishing(void);
extern void publishing_begin(void);
extern void publishing_check_new(const DdlPublication *publication);
extern void publishing_review(void);
extern void publishing_init(void);
extern char *list_with_library(const char *setting);
extern bool takes_queue_along(const DdlPublication *publication);

#endif /* DDL_SYNC_OPTIONS_PUBLISHING_H */
