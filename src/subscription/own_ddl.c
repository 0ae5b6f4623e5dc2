/*
 * own_ddl.c
 *	  Runs DDL that the subscriber decides on by itself.
 *
 * Retiring a table or rebuilding a view happens in the middle of a replay, but
 * is no part of the publisher's statement.  A subscriber that publishes too
 * captures it as DDL of its own, and not under that statement's id.
 */
#include "postgres.h"

#include "message/message.h"
#include "message/replaying.h"
#include "replay_adapter.h"
#include "sql/run.h"
#include "subscription/own_ddl.h"
#include "subscription/worker.h"
#include "util/settings.h"
#include "util/user.h"

/* Run one generated statement as a local role, which the subscription's owner must be able to
 * become. */
void
run_own_ddl(Oid role, const char *sql)
{
	ReplayState outer;
	UserContext user;

	check_may_become(role);
	outer = replay_push(NULL);
	become_role(role, &user);
	(void) pin_settings();
	set_local("check_function_bodies", "off");
	run_utility(parse_one(sql), sql);
	leave_role(&user);
	replay_pop(outer);
}
