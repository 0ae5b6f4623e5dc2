/*
 * settings.h
 *	  The T-SQL settings that give a statement its meaning.
 */
#ifndef DDL_SYNC_BABELFISH_SETTINGS_H
#define DDL_SYNC_BABELFISH_SETTINGS_H

#include "ddl_sync/replay_adapter.h"

#define RESTORE_SETTING "babelfishpg_tsql.dump_restore"
#define QUOTED_IDENTIFIER_SETTING "babelfishpg_tsql.quoted_identifier"

extern char *publisher_migration_mode(ReplayPublisher *publisher);
extern void setting_set(const char *name, const char *value);
extern void check_migration_mode(const char *publishers);
extern List *settings_as_properties(bool quoted_identifier);
extern List *settings_save(void);
extern void settings_apply(List *properties);
extern void settings_restore(List *saved);

#endif /* DDL_SYNC_BABELFISH_SETTINGS_H */
