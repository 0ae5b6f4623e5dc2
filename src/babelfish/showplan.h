/*
 * showplan.h
 *	  Tells whether Babelfish only explains statements.
 */
#ifndef DDL_SYNC_BABELFISH_SHOWPLAN_H
#define DDL_SYNC_BABELFISH_SHOWPLAN_H

extern bool showplan_is_on(void);
extern void showplan_check_grant_on_schema(void);

#endif /* DDL_SYNC_BABELFISH_SHOWPLAN_H */
