/*
 * variants.h
 *	  Keeps sql_variant values whole on their way.
 */
#ifndef DDL_SYNC_BABELFISH_VARIANTS_H
#define DDL_SYNC_BABELFISH_VARIANTS_H

#define VARIANT_IMAGES_SETTING "ddl_sync_babelfish.variant_images"

extern bool variant_images;

extern void variants_init(void);
extern void variants_write_images(bool on);

#endif /* DDL_SYNC_BABELFISH_VARIANTS_H */
