/*
 * root_copy.h
 *	  Lets a subscriber on 19 copy a partitioned table from an earlier major.
 */
#ifndef DDL_SYNC_STATEMENTS_ROOT_COPY_H
#define DDL_SYNC_STATEMENTS_ROOT_COPY_H

#include "nodes/plannodes.h"

extern PlannedStmt *with_copyable_root(PlannedStmt *planned);

#endif
