/*
 * row_code.c
 *	  On PostgreSQL 15, keeps an ordinary author's code out of the path of applied rows.
 *
 * From 16 on, the apply worker writes a row as its table's owner.  15 writes it as the
 * subscription's owner, who is a superuser.  subscription/check_trigger.c switches to the
 * table's owner for its checks.  But domains, a partition key, and index and generation
 * expressions are evaluated before any trigger could do that, and a table's own triggers
 * also fire outside a row.  So a replay that would put an ordinary role's code there stops,
 * unless that role could act as the subscription's owner anyway.  So does one that changes a
 * function which is there already, and copy_schema refuses likewise.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_index.h"
#include "catalog/pg_language.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_partitioned_table.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_range.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "apply/ownership.h"
#include "apply/row_code.h"
#include "compat.h"
#include "define/code_users.h"
#include "define/function_body.h"
#include "objects/catalog.h"
#include "objects/dependents.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "subscription/check_trigger.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"

/* A search through one table. */
typedef struct Search
{
	const Subscription *subscription;
	const char *writer; /* an untrusted role that may have written the code, or NULL */
	bool all_defaults;	/* any column may be one that the publisher lacks */
	List *own_defaults; /* the ObjectAddresses of columns that are known to be */
	Oid found;			/* the function that must not run */
	List *seen;			/* OIDs of the types and functions that have been looked into */
} Search;

static bool search_type(Oid type, Search *search);
static bool search_stored(int cache, Oid key, AttrNumber column, Search *search);

static bool is_risky(Oid function, void *argument);

/* A superuser answers for what the body of a function does, but not for other roles' functions. */
static bool
calls_ordinary_function(Oid function, Search *search)
{
	Search inner = *search;

	if (function < FirstNormalObjectId || list_member_oid(search->seen, function))
		return false;
	inner.writer = NULL;
	inner.seen = lappend_oid(list_copy(search->seen), function);
	foreach_ptr(FormData_pg_depend, link,
				dependencies_of((ObjectAddress){ProcedureRelationId, function, 0}))
	{
		if (link->refclassid == ProcedureRelationId && is_risky(link->refobjid, &inner))
			break;
	}
	foreach_ptr(ObjectAddress, named, objects_named_in_body(function))
	{
		if (named->classId == ProcedureRelationId && is_risky(named->objectId, &inner))
			break;
	}
	search->found = inner.found;
	return OidIsValid(inner.found);
}

/* Return true if a function could do more with a superuser's rights than compute its result. */
static bool
is_risky(Oid function, void *argument)
{
	Search *search = argument;
	Form_pg_proc form = (Form_pg_proc) GETSTRUCT(SearchSysCacheCopy1(PROCOID, function));
	bool is_compiled = form->prolang == INTERNALlanguageId || form->prolang == ClanguageId;

	/* The defaults of its arguments are evaluated by the caller. */
	check_stack_depth();
	if (search_stored(PROCOID, function, Anum_pg_proc_proargdefaults, search))
		return true;
	if (form->prosecdef || function == F_NEXTVAL || function == F_GEN_RANDOM_UUID ||
		function == F_CLOCK_TIMESTAMP)
		return false;
	if (form->provolatile == PROVOLATILE_IMMUTABLE && is_compiled)
		return false;
	if (can_set_role(form->proowner, search->subscription->owner) &&
		(search->writer == NULL || form->provolatile == PROVOLATILE_IMMUTABLE))
		return calls_ordinary_function(function, search);

	/* The stable functions that run queries, such as table_to_xml(), are not parallel safe. */
	if (is_compiled && form->provolatile == PROVOLATILE_STABLE &&
		form->proparallel == PROPARALLEL_SAFE)
		return false;
	search->found = function;
	return true;
}

static bool
search_expression(Node *node, void *search)
{
	if (node == NULL)
		return false;
	if (check_functions_in_node(node, is_risky, search))
		return true;

	/* These make a value of their type, and so run the checks of the domains in it. */
	if ((IsA(node, CoerceToDomain) || IsA(node, CoerceViaIO) || IsA(node, FuncExpr) ||
		 IsA(node, Const)) &&
		search_type(exprType(node), search))
		return true;
	return expression_tree_walker(node, search_expression, search);
}

/* Search an expression that is stored in a column of a catalog's row. */
static bool
search_stored(int cache, Oid key, AttrNumber column, Search *search)
{
	HeapTuple row = SearchSysCacheCopy1(cache, ObjectIdGetDatum(key));
	bool isnull = true;
	Datum tree = row != NULL ? SysCacheGetAttr(cache, row, column, &isnull) : 0;

	return !isnull && search_expression(stringToNode(TextDatumGetCString(tree)), search);
}

/* Search a type's checks and default, and the function by which a GiST index measures a range. */
static bool
search_type(Oid type, Search *search)
{
	Oid difference;
	Oid relid;

	if (type < FirstNormalObjectId || list_member_oid(search->seen, type))
		return false;
	search->seen = lappend_oid(search->seen, type);
	foreach_oid(check, domain_constraints(type))
	{
		if (search_stored(CONSTROID, check, Anum_pg_constraint_conbin, search))
			return true;
	}
	difference = GetSysCacheOid1(RANGETYPE, Anum_pg_range_rngsubdiff, type);
	if ((OidIsValid(difference) && is_risky(difference, search)) ||
		search_stored(TYPEOID, type, Anum_pg_type_typdefaultbin, search))
		return true;
	relid = get_typ_typrelid(type);
	foreach_ptr(char, name, OidIsValid(relid) ? relation_columns(relid) : NIL)
	{
		if (search_type(get_atttype(relid, get_attnum(relid, name)), search))
			return true;
	}
	return search_type(GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype, type), search) ||
		   search_type(get_element_type(type), search) ||
		   search_type(get_range_subtype(type), search) ||
		   search_type(get_multirange_range(type), search);
}

/*
 * Search all that runs as the subscription's owner when a row is applied to a table.  A
 * default runs only for a column that the publisher lacks.
 */
static bool
search_table(Relation table, Search *search)
{
	const TupleConstr *constraints = RelationGetDescr(table)->constr;
	bool found = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
				 search_stored(PARTRELID, RelationGetRelid(table),
							   Anum_pg_partitioned_table_partexprs, search);

	for (int i = 0; !found && i < RelationGetNumberOfAttributes(table); i++)
		found = search_type(TupleDescAttr(RelationGetDescr(table), i)->atttypid, search);
	for (int i = 0; !found && constraints != NULL && i < constraints->num_defval; i++)
	{
		ObjectAddress column = {RelationRelationId, RelationGetRelid(table),
								constraints->defval[i].adnum};

		found = (search->all_defaults || addresses_include(search->own_defaults, column) ||
				 get_attgenerated(column.objectId, (AttrNumber) column.objectSubId)) &&
				search_expression(stringToNode(constraints->defval[i].adbin), search);
	}
	foreach_oid(index, RelationGetIndexList(table))
		found = found || search_stored(INDEXRELID, index, Anum_pg_index_indexprs, search) ||
				search_stored(INDEXRELID, index, Anum_pg_index_indpred, search);
	for (int i = 0; !found && table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		if (!trigger->tgisinternal && (trigger->tgenabled == TRIGGER_FIRES_ALWAYS ||
									   trigger->tgenabled == TRIGGER_FIRES_ON_REPLICA))
			found = is_risky(trigger->tgfoid, search) ||
					(trigger->tgqual && search_expression(stringToNode(trigger->tgqual), search));
	}
	return found;
}

static bool
is_checked(const Message *message)
{
	return !HAS_RUN_AS_OWNER && !message->is_replacement && !worker_options().trust_authors;
}

static const char *
untrusted_owner(const Subscription *subscription, Oid table)
{
	Oid owner = object_owner(relation_address(table));

	return can_set_role(owner, subscription->owner) ? NULL : GetUserNameFromId(owner, false);
}

/*
 * Return the name of a role that may have written a table's code, and cannot act as the
 * subscription's owner; else NULL.  That is the message's author, or the table's owner if
 * the publisher has generated the statement.
 */
static const char *
untrusted_writer(const Message *message, Oid table)
{
	const char *author = message_author(message);
	Oid role = mapped_role(author);

	if (!OidIsValid(role) || !can_set_role(role, MySubscription->owner))
		return author;
	if (message_is_as_written(message))
		return NULL;
	return untrusted_owner(MySubscription, table);
}

static void
refuse_code(Oid relid, Search search, const char *hint)
{
	Relation table = table_open(relid, AccessShareLock);

	if (table->rd_rel->relpersistence == RELPERSISTENCE_PERMANENT && search_table(table, &search))
	{
		ObjectAddress function = {ProcedureRelationId, search.found, 0};

		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("rows of table \"%s\" would run function %s as role \"%s\"",
					   relation_name(relid), format_procedure_qualified(search.found),
					   GetUserNameFromId(search.subscription->owner, false)),
				errdetail("PostgreSQL 15 applies rows as the subscription's owner, and role \"%s\" "
						  "would gain its rights.",
						  search.writer != NULL ? search.writer
												: GetUserNameFromId(object_owner(function), false)),
				errhint("%s", hint));
	}

	/* A subscription may have more tables than the lock table has room for. */
	table_close(table, AccessShareLock);
}

static void
check_table(const Message *message, Oid relid, List *own_defaults)
{
	/* A statement that was sent by hand can add a column that the publisher lacks. */
	refuse_code(relid,
				(Search){MySubscription, untrusted_writer(message, relid), message->manual != NIL,
						 own_defaults},
				psprintf("To allow this statement, pass its own text to ddl_sync.replace(). To "
						 "allow all, run ALTER SUBSCRIPTION %s SET (trust_authors = true).",
						 quote_identifier(MySubscription->name)));
}

/*
 * Return the columns whose defaults are among the users of a function, and are the
 * subscriber's own.  The publisher lists its own, which no worker evaluates.
 */
static List *
own_defaults_among(const Message *message, List *users)
{
	Ownership ownership = {message};
	List *columns = NIL;

	foreach_ptr(ObjectAddress, user, users)
	{
		ObjectAddress column;

		if (user->classId != AttrDefaultRelationId)
			continue;
		column = GetAttrDefaultColumnAddress(user->objectId);
		if (table_has_source(MySubscription->oid, column.objectId) && !is_inherited_part(column) &&
			!is_publishers(&ownership, *user))
			columns = lappend(columns, copy_address(column));
	}
	return columns;
}

/* Give the trigger for checks to the tables that may need it now. */
static void
provide_triggers(const Message *message, const Tracker *tracker)
{
	List *tables = NIL;

	/* Adding columns alters no object, and changes neither a table's checks nor its owner. */
	foreach_ptr(const TableName, name, tracker->altered != NIL ? message->tables : NIL)
		tables = lappend_oid(tables, table_by_name(name));
	foreach_ptr(ObjectAddress, object, tracker->created)
	{
		if (object->classId == ConstraintRelationId)
			tables = list_append_unique_oid(tables, object_table(*object));
	}
	foreach_ptr(ObjectAddress, object, tracker->altered)
	{
		if (object->classId == RelationRelationId && object->objectSubId == 0)
			tables = list_append_unique_oid(tables, object->objectId);
	}
	foreach_oid(table, tables)
	{
		if (get_rel_relkind(table) == RELKIND_RELATION)
			check_trigger_provide(table);
	}
}

/*
 * Return false if a new or changed object cannot have brought code to a table, which saves
 * most statements the search.  In a trusted author's, only a user's function counts.
 */
static bool
may_bring_code(ObjectAddress object, bool is_trusted)
{
	if (object.classId == RelationRelationId && object.objectSubId > 0)
	{
		HeapTuple row = SearchSysCacheCopyAttNum(object.objectId, (int16) object.objectSubId);

		return row != NULL &&
			   (((Form_pg_attribute) GETSTRUCT(row))->atthasdef ||
				((Form_pg_attribute) GETSTRUCT(row))->atttypid >= FirstNormalObjectId);
	}
	if (!is_trusted || object.classId == OperatorRelationId)
		return true;
	foreach_ptr(FormData_pg_depend, link, dependencies_of(object))
	{
		if (link->deptype == DEPENDENCY_NORMAL && link->refclassid != NamespaceRelationId &&
			link->refclassid != RelationRelationId)
			return true;
	}
	return false;
}

/* Return true for a part of one of the new tables.  A statement on tables makes no other types. */
static bool
is_of_new_table(const Message *message, ObjectAddress object, List *new_tables)
{
	if (new_tables == NIL)
		return false;

	/* The object access hook names a default by its column. */
	if (object.classId == AttrDefaultRelationId && object.objectSubId != 0)
		return list_member_oid(new_tables, object.objectId);
	if (object.classId != TypeRelationId)
		return list_member_oid(new_tables, object_table(object));
	return message->kinds == KIND_TABLE ||
		   list_member_oid(new_tables, get_typ_typrelid(object.objectId)) ||
		   OidIsValid(get_element_type(object.objectId));
}

/* Check the tables that a statement can have given code, by what it has created and altered. */
void
row_code_check_statement(const Message *message, const Tracker *tracker)
{
	List *tables = NIL;
	List *functions_users = NIL;
	List *users = NIL;
	List *own_defaults;
	bool is_trusted;

	if (!HAS_RUN_AS_OWNER)
		provide_triggers(message, tracker);
	if (!is_checked(message))
		return;
	is_trusted = message_is_as_written(message) && untrusted_writer(message, InvalidOid) == NULL;

	/* Nothing else can use a new table yet, so it needs no search of pg_depend. */
	foreach_ptr(ObjectAddress, object, tracker->created)
	{
		if (object->classId == RelationRelationId && object->objectSubId == 0 &&
			relation_is_table(object->objectId))
			tables = lappend_oid(tables, object->objectId);
	}
	foreach_ptr(ObjectAddress, object, list_concat_copy(tracker->created, tracker->altered))
	{
		/* A change to a table as a whole, such as a new name, brings no code. */
		if (object->classId == ProcedureRelationId)
			functions_users = add_code_users(functions_users, *object);
		else if (!is_of_new_table(message, *object, tables) &&
				 (object->classId != RelationRelationId || object->objectSubId != 0 ||
				  addresses_include(tracker->created, *object)) &&
				 may_bring_code(*object, is_trusted))
			users = add_code_users(users, *object);
	}
	own_defaults = own_defaults_among(message, functions_users);
	foreach_ptr(ObjectAddress, user, list_concat(users, functions_users))
	{
		if (relation_is_table(object_table(*user)))
			tables = list_append_unique_oid(tables, object_table(*user));
	}
	foreach_oid(table, tables)
		check_table(message, table, own_defaults);
}

/* Check a table that joins, with its partitions and the roots above it. */
void
row_code_check_join(const Message *message, Oid table)
{
	if (!is_checked(message))
		return;
	foreach_oid(relative, list_concat_unique_oid(with_ancestors(table),
												 relation_with_descendants(table, AccessShareLock)))
	{
		if (relation_is_table(relative))
			check_table(message, relative, NIL);
	}
}

/* Check the tables of a subscription that copy_schema has just created them for. */
void
row_code_check_copy(const Subscription *subscription, Options options)
{
	if (HAS_RUN_AS_OWNER || options.trust_authors)
		return;
	foreach_ptr(const SubscriptionRelState, table, all_relations(subscription->oid))
	{
		foreach_oid(member, relation_with_descendants(table->relid, AccessShareLock))
		{
			if (relation_is_table(member))
				refuse_code(member, (Search){subscription, untrusted_owner(subscription, member)},
							"If you trust the roles that run DDL on the publisher, add the option "
							"trust_authors = true.");
		}
	}
}
