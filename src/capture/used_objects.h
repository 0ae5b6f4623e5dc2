/*
 * used_objects.h
 *	  Works out which objects a statement uses and changes on the publisher.
 */
#ifndef DDL_SYNC_CAPTURE_USED_OBJECTS_H
#define DDL_SYNC_CAPTURE_USED_OBJECTS_H

#include "catalog/objectaddress.h"

#include "objects/tracker.h"

extern void use_object(ObjectAddress object);
extern void use_table_parts(Oid table);
extern void use_contents(Oid class, Oid container);
extern void change_table_parts(Oid table);
extern void use_owned_objects(List *roles);
extern void use_named_default_privileges(const AlterDefaultPrivilegesStmt *tree);
extern void use_schemas_of_names(const RangeVar *relation);
extern void note_change_in_progress(ObjectAccessType access, ObjectAddress object);
extern void note_uses_and_changes(const Tracker *tracker, const Node *tree);
extern void used_objects_init(void);

#endif /* DDL_SYNC_CAPTURE_USED_OBJECTS_H */
