/*
 * variants.c
 *	  Keeps sql_variant values whole on their way.
 *
 * The type has two text forms.  A logical WAL sender writes, and an apply worker
 * reads, an image of the datum, which keeps the base type.  Every other process
 * uses the value's plain text.  But ddl_sync also writes values and definitions
 * in a client's session, and diff() compares what a WAL sender has written with
 * what such a session has.
 *
 * So a setting, which ddl_sync pins along with DateStyle and its like, makes any
 * process pose as a WAL sender.  constants.c deals with the other direction.
 */
#include "postgres.h"

#include "replication/walsender.h"
#include "replication/walsender_private.h"
#include "utils/guc.h"

#include "variants.h"

bool variant_images = false;

static void
assign_variant_images(bool on, void *extra)
{
	static WalSnd feigned_sender = {.kind = REPLICATION_KIND_LOGICAL};

	if (MyWalSnd == NULL || MyWalSnd == &feigned_sender)
		MyWalSnd = on && !am_walsender ? &feigned_sender : NULL;
}

void
variants_init(void)
{
	DefineCustomBoolVariable(
		VARIANT_IMAGES_SETTING, "Writes sql_variant values as logical replication does.",
		"ddl_sync sets this while it writes SQL and values of its own.", &variant_images, false,
		PGC_USERSET, GUC_NO_SHOW_ALL | GUC_NOT_IN_SAMPLE | GUC_DISALLOW_IN_FILE, NULL,
		assign_variant_images, NULL);
}

/* Write images, or plain text, until the current GUC nest level ends. */
void
variants_write_images(bool on)
{
	(void) set_config_option(VARIANT_IMAGES_SETTING, on ? "on" : "off", PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
}
