/*
 * store.h
 *	  Where options are kept: in a security label on their object.
 */
#ifndef DDL_SYNC_OPTIONS_STORE_H
#define DDL_SYNC_OPTIONS_STORE_H

#include "utils/jsonb.h"

#include "options/definitions.h"

extern uint64 options_generation(void);
extern void options_init(void);
extern Options options_read(Oid catalog, Oid object);
extern Options options_read_for_update(Oid catalog, Oid object);
extern void options_write(Oid catalog, Oid object, Options options);
extern void options_reset(Oid catalog, Oid object);

#endif /* DDL_SYNC_OPTIONS_STORE_H */
