/*
 * other_major.h
 *	  Carries over what the subscriber's major does not take as the publisher has it.
 */
#ifndef DDL_SYNC_DIALECTS_OTHER_MAJOR_H
#define DDL_SYNC_DIALECTS_OTHER_MAJOR_H

#include "nodes/nodes.h"

extern void carry_over(Node *tree);
extern void begin_carrying_over(Node *tree, int writer);
extern void finish_carrying_over(Node *tree, int writer);
extern const char *extension_version_in(Node *tree);
extern void prefer_extension_version(Node *tree, const char *version);

#endif /* DDL_SYNC_DIALECTS_OTHER_MAJOR_H */
