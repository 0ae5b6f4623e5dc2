/*
 * shapes.h
 *	  Compares the shapes of subscribed tables with the publisher's, outside a replay.
 */
#ifndef DDL_SYNC_SETUP_SHAPES_H
#define DDL_SYNC_SETUP_SHAPES_H

#include "subscription/remote.h"

extern void shapes_compare(const Subscription *subscription, List *tables);
extern void shapes_check_copy(Remote *remote, List *publications, Oid table);
extern List *publisher_shapes(Remote *remote, const Subscription *subscription, List *tables);
extern void shapes_judge(const Subscription *subscription, List *fingerprints, bool is_schema_copy);
extern void shapes_compare_over(Remote *remote, const Subscription *subscription, List *tables,
								bool is_schema_copy);

#endif /* DDL_SYNC_SETUP_SHAPES_H */
