/*
 * libraries.h
 *	  Finds the libraries that the publisher's sessions preload, and that the subscriber lacks.
 */
#ifndef DDL_SYNC_INSPECT_LIBRARIES_H
#define DDL_SYNC_INSPECT_LIBRARIES_H

#include "subscription/remote.h"

extern List *library_findings(Remote *remote, const Subscription *subscription);

#endif /* DDL_SYNC_INSPECT_LIBRARIES_H */
