/*
 * own_rows.h
 *	  Keeps a replay that replaces a table's content from losing the subscriber's own rows.
 */
#ifndef DDL_SYNC_APPLY_OWN_ROWS_H
#define DDL_SYNC_APPLY_OWN_ROWS_H

#include "message/message.h"

extern void own_rows_check_clear(Message *clear, Oid table);
extern void own_rows_check_put_off(void);
extern bool has_own_rows(Oid table);
extern bool own_rows_are_provided_for(const Message *message, const pg_uuid_t *statement,
									  Oid table);
extern void own_rows_check_rejoin(const Message *join, Oid table);
extern void own_rows_note_new_root(const Message *leave);
extern void own_rows_check_new_root(const Message *leave, Oid root);

#endif /* DDL_SYNC_APPLY_OWN_ROWS_H */
