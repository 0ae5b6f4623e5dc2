/*
 * dependencies.h
 *	  Decides what becomes of a message about an object that published tables need.
 */
#ifndef DDL_SYNC_APPLY_DEPENDENCIES_H
#define DDL_SYNC_APPLY_DEPENDENCIES_H

#include "message/message.h"

extern bool dependency_follow(Message *message);

#endif /* DDL_SYNC_APPLY_DEPENDENCIES_H */
