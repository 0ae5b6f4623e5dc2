/*
 * fence_control.h
 *	  Sets up, closes and removes the fence that stops a database's writes.
 */
#ifndef DDL_SYNC_CUTOVER_FENCE_CONTROL_H
#define DDL_SYNC_CUTOVER_FENCE_CONTROL_H

extern void require_superuser(const char *function);
extern bool has_synchronous_standby(void);
extern void fence_remove(void);

#endif /* DDL_SYNC_CUTOVER_FENCE_CONTROL_H */
