/*
 * capture.h
 *	  Refuses on the publisher what a subscriber would not get right.
 */
#ifndef DDL_SYNC_IVORYSQL_CAPTURE_H
#define DDL_SYNC_IVORYSQL_CAPTURE_H

extern void capture_init(void);

#endif /* DDL_SYNC_IVORYSQL_CAPTURE_H */
