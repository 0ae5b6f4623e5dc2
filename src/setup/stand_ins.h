/*
 * stand_ins.h
 *	  Stops a subscription when a session on the subscriber puts another table in the place of one
 *	  of its own.
 */
#ifndef DDL_SYNC_SETUP_STAND_INS_H
#define DDL_SYNC_SETUP_STAND_INS_H

#include "nodes/nodes.h"

extern void stand_ins_begin(Node *tree);
extern void stand_ins_end(Node *tree);

#endif /* DDL_SYNC_SETUP_STAND_INS_H */
