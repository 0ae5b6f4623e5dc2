/*
 * matview.c
 *	  Statements that fill a materialized view, and those that alter a property graph.
 *
 * The subscriber does not run the view's query, which may be volatile, read
 * what is not published, or see other transactions than it saw on the publisher.
 * It gets the resulting rows instead.
 */
#include "postgres.h"

#include "access/xact.h"

#include "capture/send.h"
#include "capture/statement.h"
#include "capture/used_objects.h"
#include "compat.h"
#include "dialects/framework.h"
#include "dialects/postgres_adapter.h"
#include "message/message.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "statements/matview.h"
#include "util/strings.h"
#include "util/user.h"

/* Send a statement that the subscriber runs WITH NO DATA, and then all of the view's rows. */
void
after_matview(Statement *statement)
{
	statement->capture.properties =
		lappend(statement->capture.properties, make_string_option(PROPERTY_NO_DATA, "on"));
	send_text(statement);
	if (statement->recipients != NIL && matview_is_populated(statement->table))
		send_rows(rows_series(statement->message), statement->table, statement->recipients, NIL,
				  NIL);
}

/* Note the first command whose changes to the view will be the refresh's own. */
void
before_refresh(Statement *statement)
{
	CommandCounterIncrement();
	statement->state.first_command = GetCurrentCommandId(false);
}

/* Send a refresh: a concurrent one with the rows that it changed, any other with all. */
static void
send_refresh(Statement *statement)
{
	Message *message = statement->message;

	if (!statement_tree(RefreshMatViewStmt, statement)->concurrent)
	{
		after_matview(statement);
		return;
	}
	if (statement->capture.keep_local)
		return;
	message->data = statement_sql(statement);
	message->dialect = dialect_name(statement->capture.dialect);
	send_view_changes(message, statement->table, statement->state.first_command,
					  statement->recipients);
}

/*
 * An author who has only the privilege MAINTAIN could not refresh the view on a subscriber
 * before 17.  So that refresh is sent as the owner's, who has run the view's query in any case.
 */
void
after_refresh(Statement *statement)
{
	UserContext user;
	Oid owner;

	statement_locate_subject(statement);
	owner = statement->capture.keep_local ? GetUserId()
										  : object_owner(relation_address(statement->table));
	if (has_privs_of_role(GetUserId(), owner))
	{
		send_refresh(statement);
		return;
	}
	statement->message->author = statement->message->role;
	statement->message->role = GetUserNameFromId(owner, false);
	become_role(owner, &user);
	send_refresh(statement);
	leave_role(&user);
}

/* Send ALTER PROPERTY GRAPH.  The server reports no change, so nothing would order or check it. */
void
after_alter_graph(Statement *statement)
{
	statement_locate_subject(statement);
	if (statement->capture.keep_local)
		return;
	statement->tracker.altered =
		lappend(statement->tracker.altered, copy_address(statement->address));
	note_uses_and_changes(&statement->tracker, statement->capture.parsetree);
	send_text(statement);
}
