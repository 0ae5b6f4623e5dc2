/*
 * deparsed.h
 *	  Repairs the SQL that IvorySQL writes in PostgreSQL's mode and cannot read back.
 */
#ifndef DDL_SYNC_IVORYSQL_DEPARSED_H
#define DDL_SYNC_IVORYSQL_DEPARSED_H

extern const char *column_type(Oid type, int32 typmod);
extern const char *repair_deparsed(const char *sql);

#endif /* DDL_SYNC_IVORYSQL_DEPARSED_H */
