/*
 * sequence.h
 *	  ALTER SEQUENCE on the publisher.
 */
#ifndef DDL_SYNC_STATEMENTS_SEQUENCE_H
#define DDL_SYNC_STATEMENTS_SEQUENCE_H

#include "capture/statement.h"

extern void before_sequence(Statement *statement);
extern void after_sequence(Statement *statement);

#endif /* DDL_SYNC_STATEMENTS_SEQUENCE_H */
