/*
 * column_values.h
 *	  Sees to it that an ALTER TABLE leaves the publisher's values in the
 *	  subscriber's rows.
 */
#ifndef DDL_SYNC_CAPTURE_COLUMN_VALUES_H
#define DDL_SYNC_CAPTURE_COLUMN_VALUES_H

#include "capture/statement.h"
#include "options/publication.h"
#include "sql/edit.h"

typedef struct Values Values;

extern Values *values_before(Statement *statement, List *recipients);
extern void refuse_unless_mirrored(Oid table, List *publications);
extern void values_decide(Values *values, Editor **editor);
extern List *values_steps(const Values *values, Oid table, const DdlPublication *publication);
extern void values_send_before(const Values *values);
extern void values_send_after(const Values *values);
extern void send_column_values(Oid table, List *columns, List *publications);

#endif /* DDL_SYNC_CAPTURE_COLUMN_VALUES_H */
