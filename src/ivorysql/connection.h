/*
 * connection.h
 *	  Makes both ends of a subscription's connection write and read values alike.
 */
#ifndef DDL_SYNC_IVORYSQL_CONNECTION_H
#define DDL_SYNC_IVORYSQL_CONNECTION_H

extern void connection_init(void);

#endif /* DDL_SYNC_IVORYSQL_CONNECTION_H */
