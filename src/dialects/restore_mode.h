/*
 * restore_mode.h
 *	  Runs generated SQL on Babelfish as it restores a dump.
 */
#ifndef DDL_SYNC_DIALECTS_RESTORE_MODE_H
#define DDL_SYNC_DIALECTS_RESTORE_MODE_H

extern bool restore_mode_set(bool on);

#endif /* DDL_SYNC_DIALECTS_RESTORE_MODE_H */
