/*
 * mode_switch.h
 *	  Runs ddl_sync's own code in PostgreSQL's mode, and PL/iSQL code in Oracle's.
 */
#ifndef DDL_SYNC_IVORYSQL_MODE_SWITCH_H
#define DDL_SYNC_IVORYSQL_MODE_SWITCH_H

#include "scan.h"

extern const char *plisql_code_schema(const TokenScan *scan);
extern int enter_mode_for_generated(const char *code_schema);
extern void mode_switch_init(void);

#endif /* DDL_SYNC_IVORYSQL_MODE_SWITCH_H */
