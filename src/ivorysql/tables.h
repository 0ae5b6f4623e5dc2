/*
 * tables.h
 *	  Refuses to publish the tables whose rows IvorySQL would not replicate right.
 */
#ifndef DDL_SYNC_IVORYSQL_TABLES_H
#define DDL_SYNC_IVORYSQL_TABLES_H

extern void check_table(Oid relid);

#endif /* DDL_SYNC_IVORYSQL_TABLES_H */
