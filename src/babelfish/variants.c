/*
 * variants.c
 *	  Keeps sql_variant values whole on their way.
 *
 * The type has two text forms.  A logical WAL sender writes, and an apply worker
 * reads, an image that keeps the base type; every other process uses the value's
 * plain text.  Either read as the other is garbage.  ddl_sync writes the values of
 * rows in a client's session, so that session poses as a WAL sender meanwhile.
 * constants.c deals with the other direction.
 */
#include "postgres.h"

#include "access/xact.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"

#include "variants.h"

static WalSnd feigned_sender = {.kind = REPLICATION_KIND_LOGICAL};

/* Make this process write sql_variant values as images, or stop that.  Return the old state. */
bool
variants_write_images(bool on)
{
	bool before = MyWalSnd == &feigned_sender;

	if (!am_walsender)
		MyWalSnd = on ? &feigned_sender : NULL;
	return before;
}

static void
transaction_ends(XactEvent event, void *argument)
{
	(void) variants_write_images(false);
}

/*
 * Write plain text again, as a statement's replay begins.
 *
 * After a replay the worker writes images until its transaction ends, in case
 * it passes the statement's column values on to the next node of a chain.
 */
void
variants_begin_replay(void)
{
	static bool registered;

	if (!registered)
		RegisterXactCallback(transaction_ends, NULL);
	registered = true;
	(void) variants_write_images(false);
}
