/*
 * store.h
 *	  Where options are kept: in a security label on their object.
 */
#ifndef DDL_SYNC_OPTIONS_STORE_H
#define DDL_SYNC_OPTIONS_STORE_H

#include "utils/jsonb.h"

#include "objects/kinds.h"

typedef struct Options
{
	Kinds kinds;
	Jsonb *role_map; /* of a subscription, or NULL */
} Options;

extern uint64 options_generation(void);
extern Options parse_label(const char *label);
extern void options_init(void);
extern Options options_read(Oid catalog, Oid object);
extern void options_write(Oid catalog, Oid object, Options options);

#endif /* DDL_SYNC_OPTIONS_STORE_H */
