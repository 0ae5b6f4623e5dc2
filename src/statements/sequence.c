/*
 * sequence.c
 *	  ALTER SEQUENCE on the publisher.
 */
#include "postgres.h"

#include "capture/send.h"
#include "capture/statement.h"
#include "define/table.h"
#include "options/publication.h"
#include "options/scope.h"
#include "statements/sequence.h"
#include "util/settings.h"

/* OWNED BY can bring a sequence into a publication that did not hear of its creation. */
void
after_sequence(Statement *statement)
{
	ListCell *cell;

	statement_locate_subject(statement);
	statement->message->keeps_tablesync_valid = true;
	foreach(cell, statement->capture.keep_local ? NIL : statement->recipients)
	{
		DdlPublication *publication = lfirst(cell);
		int level;

		if (publication->all_tables ||
			publication_hides(publication, statement->table, statement->address))
			continue;
		level = pin_settings();
		send_steps(list_make1(define_sequence(statement->address.objectId)), statement->table,
				   list_make1(publication));
		unpin_settings(level);
	}
	send_text(statement);
}
