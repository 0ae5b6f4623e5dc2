/*
 * row_mode.h
 *	  Says which tables have their rows evaluated in Oracle's mode, and switches to it for them.
 */
#ifndef DDL_SYNC_IVORYSQL_ROW_MODE_H
#define DDL_SYNC_IVORYSQL_ROW_MODE_H

#include "catalog/objectaddress.h"

extern bool depends_on_mode(Oid function);
extern const char *row_mode(Oid table, List *expressions);
extern int enter_row_mode(const char *setup);
extern void leave_row_mode(int previous);
extern bool needs_row_formats(Oid function);
extern void set_row_formats(void);
extern List *define_row_mode(const ObjectAddress *object);
extern void row_mode_init(void);

#endif /* DDL_SYNC_IVORYSQL_ROW_MODE_H */
