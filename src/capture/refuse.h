/*
 * refuse.h
 *	  Keeps out of the stream what no subscriber could repeat: temporary objects
 *	  stay local, and the rest is refused.
 */
#ifndef DDL_SYNC_CAPTURE_REFUSE_H
#define DDL_SYNC_CAPTURE_REFUSE_H

#include "capture/statement.h"
#include "sql/statement_types.h"

extern bool subject_is_temporary(Subject subject);
extern void refuse_temporary(const char *object, const char *temporary);
extern void refuse_unrepeatable(const Statement *statement);
extern void refuse_attached_invalid_indexes(const Statement *statement);

#endif /* DDL_SYNC_CAPTURE_REFUSE_H */
