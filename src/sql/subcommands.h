/*
 * subcommands.h
 *	  Finds the subcommands of an ALTER TABLE in its text.
 */
#ifndef DDL_SYNC_SQL_SUBCOMMANDS_H
#define DDL_SYNC_SQL_SUBCOMMANDS_H

#include "nodes/parsenodes.h"

#include "sql/edit.h"

extern int first_subcommand(const Editor *editor);
extern int next_comma(const Editor *editor, int token);
extern int subcommand_end(const Editor *editor, int number);
extern int constraint_end(const Editor *editor, int number, Constraint *constraint);

#endif /* DDL_SYNC_SQL_SUBCOMMANDS_H */
