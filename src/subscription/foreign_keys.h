/*
 * foreign_keys.h
 *	  Keeps a replay from checking a foreign key against a table that awaits its copy.
 */
#ifndef DDL_SYNC_SUBSCRIPTION_FOREIGN_KEYS_H
#define DDL_SYNC_SUBSCRIPTION_FOREIGN_KEYS_H

extern void foreign_keys_init(void);

#endif /* DDL_SYNC_SUBSCRIPTION_FOREIGN_KEYS_H */
