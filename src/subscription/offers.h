/*
 * offers.h
 *	  Asks the publisher to send the rows of small tables in the stream, to save their copies.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_OFFERS_H
#define DDL_SYNC_SUBSCRIPTION_OFFERS_H

extern void offer_wanted(Oid subid, Oid relid);
extern void pause_copies(void);

#endif /* DDL_SYNC_SUBSCRIPTION_OFFERS_H */
