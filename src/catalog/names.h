/*
 * names.h
 *	  Naming an object so that another node can find it.
 */
#ifndef DDL_SYNC_NAMES_H
#define DDL_SYNC_NAMES_H

#include "catalog/watch.h"
#include "options/options.h"

/* Four strings: a NAME_ class, the schema, the table or domain (or ""), the name. */
typedef List ObjectName;

#define NAME_WIDTH 4
#define name_class(name) ((char *) linitial(name))
#define name_schema(name) ((char *) lsecond(name))
#define name_parent(name) ((char *) lthird(name))
#define name_own(name) ((char *) lfourth(name))

#define NAME_SCHEMA "schema"
#define NAME_COLUMN "column"
#define NAME_INDEX "index"
#define NAME_SEQUENCE "sequence"
#define NAME_CONSTRAINT "constraint"
#define NAME_NOT_NULL "not-null constraint"
#define NAME_DOMAIN_CONSTRAINT "domain constraint"
#define NAME_STATISTICS "statistics"
#define NAME_POLICY "policy"
#define NAME_GRANTOR "grantor" /* no object: the role that must run a Step */
#define NAME_PARENT "parent"   /* of a table; the name is qualified */

/* A generated statement: an ObjectName that makes it needless (or four ""), its kind, its text. */
typedef List Step;

#define STEP_WIDTH (NAME_WIDTH + 2)
#define step_kind(step) kind_by_name(list_nth(step, NAME_WIDTH))
#define step_sql(step) ((char *) list_nth(step, NAME_WIDTH + 1))

extern ObjectName *make_name(const char *class, const char *schema, const char *parent,
							 const char *name);
extern ObjectName *part_name(const char *class, Oid table, const char *name);
extern ObjectName *picked_name(ObjectAddress object);
extern bool names_equal(const ObjectName *a, const ObjectName *b, int parts);
extern bool names_include(List *names, const ObjectName *name);
extern List *created_names(const Watch *watch, const DdlPublication *publication);
extern bool name_exists(const ObjectName *name);
extern char *name_definition(const ObjectName *name);
extern const char *step_role(const Step *step, const char *usual);
extern Step *make_step(Kinds kind, const ObjectName *unless, const char *sql);

#endif /* DDL_SYNC_NAMES_H */
