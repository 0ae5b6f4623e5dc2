/*
 * source_text.h
 *	  Finds the text of the one statement that is running.
 */
#ifndef DDL_SYNC_CAPTURE_SOURCE_TEXT_H
#define DDL_SYNC_CAPTURE_SOURCE_TEXT_H

#include "capture/statement.h"
#include "replay_adapter.h"

typedef struct Source
{
	Node *tree;
	const char *script;
	int location;
	int length;
	bool top_level;
} Source;

extern Source *hook_source;

extern void source_spell_out_roles(Statement *statement);
extern const char *source_find(const ReplayCapture *capture);
extern void source_capture(Statement *statement);

#endif /* DDL_SYNC_CAPTURE_SOURCE_TEXT_H */
