/*
 * extensions.h
 *	  What other extensions need of a subscriber: their scripts, and their tables.
 */
#ifndef DDL_SYNC_EXTENSIONS_H
#define DDL_SYNC_EXTENSIONS_H

#include "catalog/pg_subscription.h"

extern void extension_script_begin(void);
extern void extension_script_end(void);
extern void extension_tables_make_room(const Subscription *subscription);

#endif /* DDL_SYNC_EXTENSIONS_H */
