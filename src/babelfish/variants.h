/*
 * variants.h
 *	  Keeps sql_variant values whole on their way.
 */
#ifndef DDL_SYNC_BABELFISH_VARIANTS_H
#define DDL_SYNC_BABELFISH_VARIANTS_H

#include "nodes/nodes.h"

extern bool variants_write_images(bool on);
extern void variants_expect_image(const char *image);
extern void variants_begin_replay(void);
extern bool variants_concern(const Node *parsetree);

#endif /* DDL_SYNC_BABELFISH_VARIANTS_H */
