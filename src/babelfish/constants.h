/*
 * constants.h
 *	  Makes an apply worker read a statement's constants as a client's session does.
 */
#ifndef DDL_SYNC_BABELFISH_CONSTANTS_H
#define DDL_SYNC_BABELFISH_CONSTANTS_H

#include "nodes/nodes.h"

extern void constants_init(void);
extern bool constants_may_differ(const Node *parsetree);
extern void constants_expect_image(const char *image);

#endif /* DDL_SYNC_BABELFISH_CONSTANTS_H */
