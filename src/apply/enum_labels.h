/*
 * enum_labels.h
 *	  Lets the labels in a rebuilt definition follow a column into or out of an enum.
 */
#ifndef DDL_SYNC_APPLY_ENUM_LABELS_H
#define DDL_SYNC_APPLY_ENUM_LABELS_H

#include "nodes/parsenodes.h"

extern bool retype_moves_labels(Oid relid, const AlterTableCmd *command);
extern char *untype_labels(const char *sql, List *columns);

#endif /* DDL_SYNC_APPLY_ENUM_LABELS_H */
