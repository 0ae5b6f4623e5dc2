/*
 * write_sequences.h
 *	  ddl_sync.sync_sequences(): sends the values of sequences, for a cutover.
 */
#ifndef DDL_SYNC_MESSAGE_WRITE_SEQUENCES_H
#define DDL_SYNC_MESSAGE_WRITE_SEQUENCES_H

#include "options/publication.h"

extern int64 send_sequences(DdlPublication *publication, List *sequences);

#endif /* DDL_SYNC_MESSAGE_WRITE_SEQUENCES_H */
