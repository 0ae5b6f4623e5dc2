/*
 * copy_trigger.h
 *	  Gets the library into a tablesync worker, for what copy_worker.c does around the COPY.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_COPY_TRIGGER_H
#define DDL_SYNC_SUBSCRIPTION_COPY_TRIGGER_H

#include "datatype/timestamp.h"

extern void copy_trigger_set(Oid table, bool wanted);
extern TimestampTz copy_ordered_at(Oid table);

#endif /* DDL_SYNC_SUBSCRIPTION_COPY_TRIGGER_H */
