/*
 * creation_order.h
 *	  Sorts tables into an order in which a subscriber can create them.
 */
#ifndef DDL_SYNC_OBJECTS_CREATION_ORDER_H
#define DDL_SYNC_OBJECTS_CREATION_ORDER_H

#include "nodes/pg_list.h"

extern List *in_creation_order(List *tables);

#endif /* DDL_SYNC_OBJECTS_CREATION_ORDER_H */
