/*
 * departures.h
 *	  Deals with the tables that have left the subscription for good.
 */
#ifndef DDL_SYNC_APPLY_DEPARTURES_H
#define DDL_SYNC_APPLY_DEPARTURES_H

#include "message/message.h"

extern void departure_begin(const Message *leave, Oid table);
extern bool departure_follow(Message *message);

#endif /* DDL_SYNC_APPLY_DEPARTURES_H */
