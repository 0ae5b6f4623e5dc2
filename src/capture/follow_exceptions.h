/*
 * follow_exceptions.h
 *	  Keeps subscribers in step as objects come to rest on excepted tables, or cease to.
 */
#ifndef DDL_SYNC_CAPTURE_FOLLOW_EXCEPTIONS_H
#define DDL_SYNC_CAPTURE_FOLLOW_EXCEPTIONS_H

#include "capture/statement.h"

extern void refuse_beside_excepted(const DdlPublication *publication, ObjectAddress object);
extern void refuse_excepted_parts(const Statement *statement, List *publications);
extern void after_extension_member(Statement *statement);
extern void refuse_excepted_columns(const DdlPublication *publication);
extern void send_newly_excepted(const Statement *statement);
extern void send_no_longer_excepted(const Statement *statement);
extern void send_unpublished(DdlPublication *publication);

#endif /* DDL_SYNC_CAPTURE_FOLLOW_EXCEPTIONS_H */
