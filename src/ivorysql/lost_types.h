/*
 * lost_types.h
 *	  Lets a routine be dropped that has outlived the type of an argument.
 */
#ifndef DDL_SYNC_IVORYSQL_LOST_TYPES_H
#define DDL_SYNC_IVORYSQL_LOST_TYPES_H

extern void lost_types_init(void);

#endif /* DDL_SYNC_IVORYSQL_LOST_TYPES_H */
