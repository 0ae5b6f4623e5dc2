/*
 * statement_types.h
 *	  Reads from a parse tree what its statement is about, by statement_list.h.
 */
#ifndef DDL_SYNC_SQL_STATEMENT_TYPES_H
#define DDL_SYNC_SQL_STATEMENT_TYPES_H

#include "nodes/nodes.h"
#include "nodes/parsenodes.h"
#include "nodes/primnodes.h"

#include "objects/object_kind.h"

/* What holds for every statement of one node type.  An offset of zero means "has none". */
typedef struct StatementType
{
	NodeTag tag;
	ObjectType type; /* what it is about, unless type_at says */

	/* Where its node has the fields of a Subject */
	size_t type_at;
	size_t relation_at;
	size_t object_at;
	size_t into_at;
	size_t if_not_exists_at;
	size_t missing_ok_at;
	size_t concurrent_at;

	bool creates_relation; /* the one at relation_at */
	bool fires_no_event;   /* only the utility hook sees it */
	bool textless;		   /* it is never sent itself, though it may cause messages */
} StatementType;

/* How statement_list.h writes those facts. */
#define ABOUT(object_type) .type = (object_type)
#define ABOUT_ANY(node, field) .type_at = offsetof(node, field)
#define RELATION(node, field) .relation_at = offsetof(node, field)
#define OBJECT(node, field) .object_at = offsetof(node, field)
#define IF_NOT_EXISTS(node) .if_not_exists_at = offsetof(node, if_not_exists)
#define MISSING_OK(node) .missing_ok_at = offsetof(node, missing_ok)
#define CONCURRENT(node) .concurrent_at = offsetof(node, concurrent)

/* What one statement is about, as its parse tree names it. */
typedef struct Subject
{
	ObjectType type;
	RangeVar *relation;		/* or NULL */
	RangeVar *new_relation; /* the one that it creates, or NULL */
	Node *object;			/* for get_object_address(), or NULL */
	bool if_not_exists;
	bool missing_ok; /* IF EXISTS */
	bool concurrent; /* CONCURRENTLY */
} Subject;

extern const StatementType *statement_type_of(Node *tree);
extern Subject statement_subject(const StatementType *type, Node *tree);
extern bool statement_cascades(Node *tree);

#endif /* DDL_SYNC_SQL_STATEMENT_TYPES_H */
