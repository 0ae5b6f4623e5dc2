/*
 * restore_described.h
 *	  copy_schema where pg_dump will not do.
 */
#ifndef DDL_SYNC_SETUP_RESTORE_DESCRIBED_H
#define DDL_SYNC_SETUP_RESTORE_DESCRIBED_H

#include "setup/restore.h"

extern void restore_described(Restore *restore);

#endif /* DDL_SYNC_SETUP_RESTORE_DESCRIBED_H */
