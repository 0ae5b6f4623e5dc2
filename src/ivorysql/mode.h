/*
 * mode.h
 *	  IvorySQL's two modes, and its settings that change what SQL means.
 */
#ifndef DDL_SYNC_IVORYSQL_MODE_H
#define DDL_SYNC_IVORYSQL_MODE_H

#include "ddl_sync/replay_adapter.h"

#define MODE_SETTING "ivorysql.compatible_mode"

/* Text forms that keep all of a value, and that both modes read alike. */
#define FULL_DATE_FORMAT "YYYY-MM-DD HH24:MI:SS BC"
#define FULL_TIMESTAMP_FORMAT "YYYY-MM-DD HH24:MI:SS.FF6 BC"
#define FULL_TIMESTAMP_TZ_FORMAT "YYYY-MM-DD HH24:MI:SS.FF6 TZH:TZM BC"

extern const ReplaySetting ivorysql_settings[];

extern bool in_oracle_mode(void);
extern void set_for_level(const char *name, const char *value);
extern int enter_mode(const char *mode);
extern void leave_mode(int level);

#endif /* DDL_SYNC_IVORYSQL_MODE_H */
