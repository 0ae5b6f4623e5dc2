/*
 * force_views.h
 *	  Tells subscribers when the publisher compiles a FORCE view.
 */
#ifndef DDL_SYNC_IVORYSQL_FORCE_VIEWS_H
#define DDL_SYNC_IVORYSQL_FORCE_VIEWS_H

extern void force_views_init(void);

#endif /* DDL_SYNC_IVORYSQL_FORCE_VIEWS_H */
