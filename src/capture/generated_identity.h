/*
 * generated_identity.h
 *	  Keeps a table with REPLICA IDENTITY FULL and a generated column writable under a way back.
 */
#ifndef DDL_SYNC_CAPTURE_GENERATED_IDENTITY_H
#define DDL_SYNC_CAPTURE_GENERATED_IDENTITY_H

#include "nodes/pg_list.h"

extern List *tables_with_generated_identity(void);
extern void publication_serves_way_back(Oid pubid);
extern void publication_set_unread(Oid pubid);
extern void publications_resume(void);
extern bool any_publication_is_unread(void);
extern void generated_identity_review(List *tables);
extern void generated_identity_init(void);

#endif /* DDL_SYNC_CAPTURE_GENERATED_IDENTITY_H */
