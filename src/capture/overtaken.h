/*
 * overtaken.h
 *	  Fails a statement whose object changed between its use and its lock.
 */
#ifndef DDL_SYNC_CAPTURE_OVERTAKEN_H
#define DDL_SYNC_CAPTURE_OVERTAKEN_H

#include "access/skey.h"
#include "catalog/objectaddress.h"

extern void refuse_overtaken(const char *what);
extern void check_not_overtaken(ObjectAddress object);
extern bool row_was_overtaken(Oid catalog, Oid index, int count, const ScanKeyData *keys);

#endif /* DDL_SYNC_CAPTURE_OVERTAKEN_H */
