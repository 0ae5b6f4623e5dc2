/*
 * closed.c
 *	  Tells whether a cutover has closed this database; see cutover/fence.c.
 */
#include "postgres.h"

#include "objects/database.h"
#include "options/closed.h"
#include "options/store.h"
#include "util/extension.h"
#include "util/json.h"

/* Return whether a value of the setting that holds the state, which may be NULL, says "closed". */
bool
fence_state_is_closed(const char *state)
{
	return state != NULL && *state != '\0' && json_field(json_parse(state), "closed_for") != NULL;
}

/* A change of the state invalidates the options, so it is cached as they are. */
bool
fence_is_closed(void)
{
	static bool is_closed = false;
	static uint64 cached_generation = 0;
	uint64 generation = options_generation();

	if (generation != cached_generation)
	{
		is_closed = OidIsValid(extension_relid(QUEUE_NAME, true)) &&
					fence_state_is_closed(database_setting(FENCE_SETTING));
		cached_generation = generation;
	}
	return is_closed;
}
