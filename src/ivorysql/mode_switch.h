/*
 * mode_switch.h
 *	  Runs ddl_sync's own code in PostgreSQL's mode, and PL/iSQL code in Oracle's.
 */
#ifndef DDL_SYNC_IVORYSQL_MODE_SWITCH_H
#define DDL_SYNC_IVORYSQL_MODE_SWITCH_H

#include "scan.h"

extern bool names_plisql_code(const TokenScan *scan);
extern void mode_switch_init(void);

#endif /* DDL_SYNC_IVORYSQL_MODE_SWITCH_H */
