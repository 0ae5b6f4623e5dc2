/*
 * unsent.h
 *	  Refuses to commit a change that this release of Babelfish hides from us.
 */
#ifndef DDL_SYNC_BABELFISH_UNSENT_H
#define DDL_SYNC_BABELFISH_UNSENT_H

extern void unsent_start_counting(void);
extern int unsent_count_writes(void);
extern void unsent_account(int writes_before);
extern void unsent_note(void);
extern void unsent_forgive(void);

#endif /* DDL_SYNC_BABELFISH_UNSENT_H */
