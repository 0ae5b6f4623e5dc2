/*
 * properties.h
 *	  What a T-SQL message tells the subscriber besides its text.
 */
#ifndef DDL_SYNC_BABELFISH_PROPERTIES_H
#define DDL_SYNC_BABELFISH_PROPERTIES_H

/* The properties of a message, besides T-SQL settings under their own names. */
#define PROPERTY_LOGIN "login"
#define PROPERTY_FORM "form"
#define PROPERTY_EVENTLESS "eventless" /* its kind, if send_tsql queued it */
#define PROPERTY_MIGRATION_MODE "migration_mode"
#define PROPERTY_CHECK_BODIES "check_function_bodies"
#define PROPERTY_REWRITTEN "rewritten"		   /* a batch that is one rewritten statement */
#define PROPERTY_ARGUMENT "argument"		   /* the image of an EXEC's sql_variant argument */
#define PROPERTY_NEEDS_SESSION "needs_session" /* tsql-simple would get other values */

/*
 * Babelfish parses twice: ANTLR rewrites a batch into statements, and a variant
 * of PostgreSQL's grammar reads each of those.  Neither accepts all that the
 * other does, so a message says which stage its text is from.  tsql-simple
 * takes only the first form.
 */
#define FORM_STATEMENT "statement"	  /* rewritten */
#define FORM_MODULE "module"		  /* a view or routine, as its author wrote it */
#define FORM_COMMAND "command"		  /* rewritten; Babelfish changes roles to run it */
#define FORM_BATCH "batch"			  /* any batch */
#define FORM_RENAME_DATABASE "rename" /* a batch that cannot run in a subtransaction */

#endif /* DDL_SYNC_BABELFISH_PROPERTIES_H */
