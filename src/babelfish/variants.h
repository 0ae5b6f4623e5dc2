/*
 * variants.h
 *	  Keeps sql_variant values whole on their way.
 */
#ifndef DDL_SYNC_BABELFISH_VARIANTS_H
#define DDL_SYNC_BABELFISH_VARIANTS_H

extern bool variants_write_images(bool on);
extern void variants_begin_replay(void);

#endif /* DDL_SYNC_BABELFISH_VARIANTS_H */
