/*
 * take_offer.h
 *	  Fills a small table that awaits its copy with the rows that the publisher offers.
 */
#ifndef DDL_SYNC_APPLY_TAKE_OFFER_H
#define DDL_SYNC_APPLY_TAKE_OFFER_H

#include "message/message.h"

extern void take_offer(const Message *offer);

#endif /* DDL_SYNC_APPLY_TAKE_OFFER_H */
