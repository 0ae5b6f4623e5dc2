/*
 * roles.h
 *	  Decides which local role replays a statement, and provides missing ones.
 */
#ifndef DDL_SYNC_APPLY_ROLES_H
#define DDL_SYNC_APPLY_ROLES_H

#include "message/message.h"

extern void provide_named_roles(const Message *message, Node *tree);
extern Oid replaying_role(const Message *message);

#endif /* DDL_SYNC_APPLY_ROLES_H */
