/*
 * row_dialect.h
 *	  Has a subscriber evaluate a table's expressions in the dialect that they are written in.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_ROW_DIALECT_H
#define DDL_SYNC_SUBSCRIPTION_ROW_DIALECT_H

typedef struct DialectSpan DialectSpan;

extern DialectSpan *row_dialect_of(Oid table);
extern void row_dialect_enter(DialectSpan *span);
extern void row_dialect_leave(DialectSpan *span);
extern void row_dialect_end_copy(void);
extern void row_dialect_init(void);

#endif /* DDL_SYNC_SUBSCRIPTION_ROW_DIALECT_H */
