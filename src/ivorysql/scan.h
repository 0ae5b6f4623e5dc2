/*
 * scan.h
 *	  Splits a text in Oracle's dialect into tokens.
 */
#ifndef DDL_SYNC_IVORYSQL_SCAN_H
#define DDL_SYNC_IVORYSQL_SCAN_H

#include "lib/stringinfo.h"

#include "ddl_sync/replay_adapter.h"

/* A text, and its copy with the changes made so far.  Changes go from left to right. */
typedef struct TokenScan
{
	const char *text;
	List *tokens;
	StringInfoData result;
	int copied; /* the offset up to which the result stands for the text */
} TokenScan;

extern List *scan_tokens(const char *text);

extern TokenScan *scan_generated(const char *text);
extern int scan_count(const TokenScan *scan);
extern char *scan_text(const TokenScan *scan, int first, int after);
extern char *scan_name(const TokenScan *scan, int token);
extern bool scan_matches(const TokenScan *scan, int first, const char *pattern);
extern int scan_find(const TokenScan *scan, int from, const char *pattern);
extern void scan_replace(TokenScan *scan, int first, int after, const char *replacement);
extern char *scan_result(TokenScan *scan);

#endif /* DDL_SYNC_IVORYSQL_SCAN_H */
