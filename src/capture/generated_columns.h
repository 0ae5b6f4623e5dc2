/*
 * generated_columns.h
 *	  Makes a generated column plain on the subscriber, if the publication sends its values.
 */
#ifndef DDL_SYNC_CAPTURE_GENERATED_COLUMNS_H
#define DDL_SYNC_CAPTURE_GENERATED_COLUMNS_H

#include "capture/statement.h"

extern void send_plain_columns(DdlPublication *publication, Oid table);
extern void follow_generated_columns(const Statement *statement);
extern void follow_generated_option(const DdlPublication *before, DdlPublication *after);

#endif /* DDL_SYNC_CAPTURE_GENERATED_COLUMNS_H */
