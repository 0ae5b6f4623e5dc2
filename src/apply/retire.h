/*
 * retire.h
 *	  Moves a table that the subscription is done with out of the way, with its rows.
 */
#ifndef DDL_SYNC_APPLY_RETIRE_H
#define DDL_SYNC_APPLY_RETIRE_H

#include "catalog/objectaddress.h"

#include "message/message.h"

extern void retire_table(const Message *cause, Oid table);
extern void retire_object(const Message *cause, ObjectAddress object);
extern void drop_unused_retirement_schema(void);

#endif /* DDL_SYNC_APPLY_RETIRE_H */
