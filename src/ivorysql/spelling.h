/*
 * spelling.h
 *	  Writes names and values so that they mean the same in any author's session.
 */
#ifndef DDL_SYNC_IVORYSQL_SPELLING_H
#define DDL_SYNC_IVORYSQL_SPELLING_H

extern char *quoted_name(const char *schema, const char *name);
extern char *quoted_relation(Oid relid);
extern const char *spell_fragment(const char *fragment);
extern const char *spell_value(Oid type, const char *literal);

#endif /* DDL_SYNC_IVORYSQL_SPELLING_H */
