/*
 * local_values.h
 *	  Computes what an ALTER TABLE puts into the rows that only the subscriber has.
 */
#ifndef DDL_SYNC_APPLY_LOCAL_VALUES_H
#define DDL_SYNC_APPLY_LOCAL_VALUES_H

#include "apply/merge_values.h"
#include "message/message.h"

/* How a statement fills the columns of the table that it names. */
typedef struct FillPlan FillPlan;

extern FillPlan *fill_plan_begin(const Message *statement);
extern void fill_plan_add_table(FillPlan *plan, Oid relid);
extern void fill_plan_complete(FillPlan *plan);
extern bool fill_plan_is_covered(const FillPlan *plan, Oid relid, List *columns);
extern void fill_plan_advance_sequences(const FillPlan *plan, Spool *values);
extern void fill_plan_apply(const FillPlan *plan, SavedRows *saved);

#endif /* DDL_SYNC_APPLY_LOCAL_VALUES_H */
