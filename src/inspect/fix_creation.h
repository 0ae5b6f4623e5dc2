/*
 * fix_creation.h
 *	  Writes the statements that create a described object with all that belongs to it.
 */
#ifndef DDL_SYNC_INSPECT_FIX_CREATION_H
#define DDL_SYNC_INSPECT_FIX_CREATION_H

#include "inspect/fix.h"

extern bool is_of_class(const Described *described, NameClass class);
extern bool describes_table(const Described *described);
extern char *head_of(const Described *described);
extern List *freeing_name_of(const Described *missing);
extern List *creation_of(const Schemas *schemas, const Described *object, const Described *like,
						 List *existing);

#endif /* DDL_SYNC_INSPECT_FIX_CREATION_H */
