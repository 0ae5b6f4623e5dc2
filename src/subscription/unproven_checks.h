/*
 * unproven_checks.h
 *	  Lets a table sync copy rows that are older than a NOT VALID constraint.
 */
#ifndef DDL_SYNC_UNPROVEN_CHECKS_H
#define DDL_SYNC_UNPROVEN_CHECKS_H

extern void unproven_checks_waive(Oid relid);

#endif /* DDL_SYNC_UNPROVEN_CHECKS_H */
