/*
 * witness.h
 *	  Has each message name an earlier one, by which a subscriber can tell that it has missed some.
 */
#ifndef DDL_SYNC_MESSAGE_WITNESS_H
#define DDL_SYNC_MESSAGE_WITNESS_H

#include "replication/origin.h"
#include "utils/relcache.h"

#include "options/publication.h"

extern void relay_under(RepOriginId origin);
extern RepOriginId message_origin(void);
extern bool is_relaying(void);
extern List *witnesses_for(Relation queue, List *publications, bool stays);
extern List *buried_publications(void);
extern void witnesses_save(Relation queue);
extern void witnesses_forget(const DdlPublication *publication);

#endif /* DDL_SYNC_MESSAGE_WITNESS_H */
