/*
 * restore_described.h
 *	  copy_schema for a publication with EXCEPT, which a dump would know nothing of.
 */
#ifndef DDL_SYNC_SETUP_RESTORE_DESCRIBED_H
#define DDL_SYNC_SETUP_RESTORE_DESCRIBED_H

#include "setup/restore.h"

extern void restore_described(Restore *restore);

#endif /* DDL_SYNC_SETUP_RESTORE_DESCRIBED_H */
