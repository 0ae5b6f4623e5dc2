/*
 * used_names.h
 *	  Orders a new type or function after the open DDL that has used a namesake.
 */
#ifndef DDL_SYNC_CAPTURE_USED_NAMES_H
#define DDL_SYNC_CAPTURE_USED_NAMES_H

#include "catalog/objectaddress.h"

extern void use_namesakes(ObjectAddress object, bool in_hook);
extern void change_namesakes(ObjectAddress object);

#endif /* DDL_SYNC_CAPTURE_USED_NAMES_H */
