/*
 * background.h
 *	  Starts a background worker of this library, which needs no preloading, and connects it.
 */
#ifndef DDL_SYNC_UTIL_BACKGROUND_H
#define DDL_SYNC_UTIL_BACKGROUND_H

#include "postmaster/bgworker.h"

extern BackgroundWorker background_worker(const char *type, const char *function);
extern void background_set(const char *name, const char *value);
extern bool background_has_place(void);
extern void background_connect(Oid database, Oid login);

#endif /* DDL_SYNC_UTIL_BACKGROUND_H */
