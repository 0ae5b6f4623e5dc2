/*
 * backfill.h
 *	  Sends what a publication hid, and shows now that it holds more.
 */
#ifndef DDL_SYNC_CAPTURE_BACKFILL_H
#define DDL_SYNC_CAPTURE_BACKFILL_H

#include "capture/shown.h"
#include "options/publication.h"

extern void send_references(DdlPublication *publication, Oid table);
extern bool send_column_list_change(Shown *shown);

#endif /* DDL_SYNC_CAPTURE_BACKFILL_H */
