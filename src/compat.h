/*
 * compat.h
 *	  Everything that differs between the supported majors.
 */
#ifndef DDL_SYNC_COMPAT_H
#define DDL_SYNC_COMPAT_H

/* A later major may have new ways to hide a table, which capture would not know to respect. */
#if PG_VERSION_NUM < 140000 || PG_VERSION_NUM >= 200000
#error "this release of ddl_sync supports PostgreSQL 14 to 19"
#endif

#define LOCAL_MAJOR (PG_VERSION_NUM / 10000)

#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "replication/walreceiver.h"
#include "replication/worker_internal.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc_tables.h"
#include "utils/relcache.h"
#include "utils/syscache.h"

#if PG_VERSION_NUM >= 150000
#include "access/xlogrecovery.h"
#include "catalog/pg_publication_namespace.h"
#define ONLY_PUBLISHES_ALL_TABLES false
#define publication_has_schema(pubid, schema)                                                      \
	SearchSysCacheExists2(PUBLICATIONNAMESPACEMAP, ObjectIdGetDatum(schema),                       \
						  ObjectIdGetDatum(pubid))
#define publications_of_schema(schema) GetSchemaPublications(schema)
#define watch_published_schemas(callback)                                                          \
	CacheRegisterSyscacheCallback(PUBLICATIONNAMESPACEMAP, callback, (Datum) 0)
#define schema_of_membership(oid)                                                                  \
	GetSysCacheOid1(PUBLICATIONNAMESPACE, Anum_pg_publication_namespace_pnnspid,                   \
					ObjectIdGetDatum(oid))
#define publication_action(statement) ((statement)->action)
#define OPTIONS_MAY_BE_EMPTY true
#define queue_send_nowait(queue, length, data) shm_mq_send(queue, length, data, true, true)
#define uses_two_phase(sub) ((sub)->twophasestate == LOGICALREP_TWOPHASE_STATE_ENABLED)
#define asks_for_two_phase(sub) ((sub)->twophasestate != LOGICALREP_TWOPHASE_STATE_DISABLED)
#define disables_on_error(sub) ((sub)->disableonerr)
#define delays_checkpoint_start(process) (((process)->delayChkptFlags & DELAY_CHKPT_START) != 0)
#define CASES_OF_UNSENT_SINCE_15                                                                   \
	case OBJECT_PARAMETER_ACL:                                                                     \
	case OBJECT_PUBLICATION_NAMESPACE:
#else
#define ONLY_PUBLISHES_ALL_TABLES true
#define publication_has_schema(pubid, schema) false
#define publications_of_schema(schema) NIL
#define watch_published_schemas(callback) ((void) (callback))
#define schema_of_membership(oid) InvalidOid
#define publication_action(statement) ((statement)->tableAction)
#define OPTIONS_MAY_BE_EMPTY false
#define queue_send_nowait(queue, length, data) shm_mq_send(queue, length, data, true)
#define uses_two_phase(sub) false
#define asks_for_two_phase(sub) ((void) (sub), false)
#define disables_on_error(sub) false
#define delays_checkpoint_start(process) ((process)->delayChkpt)
#define CASES_OF_UNSENT_SINCE_15
#endif

#if PG_VERSION_NUM >= 160000
#define can_set_role(member, role) member_can_set_role(member, role)
#define may_create_subscription() has_privs_of_role(GetUserId(), ROLE_PG_CREATE_SUBSCRIPTION)
#define applies_rows_as_owner(sub) ((sub)->runasowner)
#define requires_password(sub) ((sub)->passwordrequired)
#define HAS_RUN_AS_OWNER true
#define is_parallel_apply_worker(worker) ((worker)->leader_pid != InvalidPid)
#define JsonActionResult JsonParseErrorType
#define JSON_GO_ON() return JSON_SUCCESS
#define ignores_relayed_rows(sub) (strcmp((sub)->origin, LOGICALREP_ORIGIN_NONE) == 0)
#define all_relations(subid) GetSubscriptionRelations(subid, false)
#define unready_relations(subid) GetSubscriptionRelations(subid, true)
#define sync_origin_name ReplicationOriginNameForLogicalRep
#define origin_session_setup(origin) replorigin_session_setup(origin, 0)
#define apply_origin_name(subid, name, size)                                                       \
	ReplicationOriginNameForLogicalRep(subid, InvalidOid, name, size)
#define insert_index_entries(result, row, estate)                                                  \
	(void) ExecInsertIndexTuples(result, row, estate, false, false, NULL, NIL, false)
#define find_setting(name) find_option(name, false, false, ERROR)
#define define_index_unbuilt(table, statement)                                                     \
	DefineIndex(table, statement, InvalidOid, InvalidOid, InvalidOid, -1, false, true, true, true, \
				false)

/* Check the current user's rights for a query on one relation, now and whoever runs it. */
static inline void
bind_to_current_user(Query *query)
{
	linitial_node(RTEPermissionInfo, query->rteperminfos)->checkAsUser = GetUserId();
	(void) ExecCheckPermissions(query->rtable, query->rteperminfos, true);
}
#else
#define can_set_role(member, role) is_member_of_role(member, role)
#define may_create_subscription() superuser()
#define applies_rows_as_owner(sub) true
#define requires_password(sub) false
#define HAS_RUN_AS_OWNER false
#define is_parallel_apply_worker(worker) ((void) (worker), false)
#define JsonActionResult void
#define JSON_GO_ON() ((void) 0)
#define ignores_relayed_rows(sub) ((void) (sub), false)
#define all_relations(subid) GetSubscriptionRelations(subid)
#define unready_relations(subid) GetSubscriptionNotReadyRelations(subid)
#define sync_origin_name ReplicationOriginNameForTablesync
#define origin_session_setup(origin) replorigin_session_setup(origin)
#define apply_origin_name(subid, name, size) snprintf(name, size, "pg_%u", subid)
#define define_index_unbuilt(table, statement)                                                     \
	DefineIndex(table, statement, InvalidOid, InvalidOid, InvalidOid, false, true, true, true,     \
				false)
#define RelationSetNewRelfilenumber RelationSetNewRelfilenode
#define rd_firstRelfilelocatorSubid rd_firstRelfilenodeSubid
#define rd_newRelfilelocatorSubid rd_newRelfilenodeSubid
#define insert_index_entries(result, row, estate)                                                  \
	(void) ExecInsertIndexTuples(result, row, estate, false, false, NULL, NIL)

static inline void
bind_to_current_user(Query *query)
{
	linitial_node(RangeTblEntry, query->rtable)->checkAsUser = GetUserId();
	(void) ExecCheckRTPerms(query->rtable, true);
}

static inline struct config_generic *
find_setting(const char *name)
{
	for (int i = 0; i < GetNumConfigOptions(); i++)
	{
		if (strcmp(get_guc_variables()[i]->name, name) == 0)
			return get_guc_variables()[i];
	}
	elog(ERROR, "unrecognized configuration parameter \"%s\"", name);
}
#endif

/* From 15 up to these minor releases, workers ignore the "options" of a connection string. */
#define WORKERS_PASS_OPTIONS_SINCE                                                                 \
	((const int[]){140000, 150016, 160012, 170008, 180002, 190000})[PG_VERSION_NUM / 10000 - 14]

#if PG_VERSION_NUM >= 170000
#define json_lexer(text) makeJsonLexContext(NULL, text, true)
#define fails_over(subscription) ((subscription)->failover)
#define HAS_FAILOVER_SLOTS true
#define sets_expression(command) ((command)->subtype == AT_SetExpression)
#define add_relation_state_at(subid, relid, state, lsn)                                            \
	AddSubscriptionRelState(subid, relid, state, lsn, false)
#define rebuild_indexes(relid, flags) reindex_relation(NULL, relid, flags, &(ReindexParams){0})
#define make_json_lexer(text, length, encoding)                                                    \
	makeJsonLexContextCstringLen(NULL, text, length, encoding, true)
#define drop_temporary_slots() ReplicationSlotCleanup(false)
#define REINDEX_FIRES_EVENTS true
#define CAN_SET_EXPRESSION true
#define event_triggers_are_on() event_triggers
#define local_xid_of(process) ((process)->vxid.lxid)
#define process_number_in(transaction) ((transaction).procNumber)
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#else
#define json_lexer(text) makeJsonLexContext(text, true)
#define fails_over(subscription) false
#define HAS_FAILOVER_SLOTS false
#define sets_expression(command) false
#define add_relation_state_at(subid, relid, state, lsn)                                            \
	AddSubscriptionRelState(subid, relid, state, lsn)
#define rebuild_indexes(relid, flags) reindex_relation(relid, flags, &(ReindexParams){0})
#define make_json_lexer(text, length, encoding)                                                    \
	makeJsonLexContextCstringLen(text, length, encoding, true)
#define drop_temporary_slots() ReplicationSlotCleanup()
#define REINDEX_FIRES_EVENTS false
#define CAN_SET_EXPRESSION false
#define event_triggers_are_on() true
#define local_xid_of(process) ((process)->lxid)
#define process_number_in(transaction) ((transaction).backendId)
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode)
#define AT_SetExpression AT_DropExpression
#define ACL_MAINTAIN 0

/*
 * 17's loops over a List, which need no ListCell.  The outer loop runs once, to
 * declare the variable.  The state has the name that foreach() would give it.
 */
#define FOREACH_AS(type, star, name, list, element)                                                \
	for (type star name = 0, star name##__once = (type star) 1; name##__once; name##__once = 0)    \
		for (ForEachState name##__state = {(list), 0};                                             \
			 name##__state.i < list_length(name##__state.l) &&                                     \
			 ((name) = element(name##__state.l, name##__state.i), true);                           \
			 name##__state.i++)
#define foreach_ptr(type, name, list) FOREACH_AS(type, *, name, list, list_nth)
#define foreach_node(type, name, list) FOREACH_AS(type, *, name, list, list_nth)
#define foreach_oid(name, list) FOREACH_AS(Oid, , name, list, list_nth_oid)
#define foreach_int(name, list) FOREACH_AS(int, , name, list, list_nth_int)
#undef foreach_delete_current
#define foreach_delete_current(list, name)                                                         \
	(name##__state.l = list_delete_nth_cell(list, name##__state.i--),                              \
	 unconstify(List *, name##__state.l))
#endif

#if PG_VERSION_NUM >= 180000
#define is_constraint_attribute(type)                                                              \
	((type) >= CONSTR_ATTR_DEFERRABLE && (type) <= CONSTR_ATTR_NOT_ENFORCED)
#define primary_key_index(relation) RelationGetPrimaryKeyIndex(relation, false)
#define ORIGINS_SETTING "max_active_replication_origins"
#define altered_constraint_name(node) castNode(ATAlterConstraint, node)->conname
#define expand_virtual_columns(node, relation) expand_generated_columns_in_expr(node, relation, 1)
#define run_portal(portal, to, completion) PortalRun(portal, FETCH_ALL, true, to, to, completion)
#define ri_ConstraintExprs ri_CheckConstraintExprs
#define running_workers(subid) logicalrep_workers_find(subid, true, false)
#define set_relation_state(subid, relid, state)                                                    \
	UpdateSubscriptionRelState(subid, relid, state, InvalidXLogRecPtr, false)
#define publishes_generated_columns(form) ((form)->pubgencols == PUBLISH_GENCOLS_STORED)
#define not_null_is_unproven(descriptor, i)                                                        \
	(TupleDescCompactAttr(descriptor, i)->attnullability == ATTNULLABLE_INVALID)
#define refuses_generated_identity(verdict)                                                        \
	(!(verdict).gencols_valid_for_update || !(verdict).gencols_valid_for_delete)
#define allow_generated_identity(verdict)                                                          \
	((verdict).gencols_valid_for_update = (verdict).gencols_valid_for_delete = true)
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define EXECUTOR_RUN_ARGUMENTS query, direction, count
#else
#define refuses_generated_identity(verdict) false
#define allow_generated_identity(verdict) ((void) 0)
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define EXECUTOR_RUN_ARGUMENTS query, direction, count, once
#define is_constraint_attribute(type)                                                              \
	((type) >= CONSTR_ATTR_DEFERRABLE && (type) <= CONSTR_ATTR_IMMEDIATE)
#define primary_key_index(relation) RelationGetPrimaryKeyIndex(relation)
#define ORIGINS_SETTING "max_replication_slots"
#define expand_virtual_columns(node, relation) (node)
#define altered_constraint_name(node) castNode(Constraint, node)->conname
#define run_portal(portal, to, completion)                                                         \
	PortalRun(portal, FETCH_ALL, true, true, to, to, completion)
#define running_workers(subid) logicalrep_workers_find(subid, true)
#define CONSTRAINT_NOTNULL 'n'
#define DEFACLOBJ_LARGEOBJECT 'L'
#define publishes_generated_columns(form) false
#define set_relation_state(subid, relid, state)                                                    \
	UpdateSubscriptionRelState(subid, relid, state, InvalidXLogRecPtr)
#define not_null_is_unproven(descriptor, i) false
#endif

/*
 * PostgreSQL 19.
 *
 * It has renamed much, and has added arguments, so here the older names stand for the new calls.
 * Its headers include less.  The Makefile has every file include this one on 19.
 */
#if PG_VERSION_NUM >= 190000
#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_database.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_publication_rel.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "replication/origin.h"
#include "storage/lock.h"
#include "storage/lwlock.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
#include "utils/typcache.h"
#include "utils/wait_event.h"
#include "varatt.h"

#define RepOriginId ReplOriginId
#define InvalidRepOriginId InvalidReplOriginId
#define replorigin_session_origin (replorigin_xact_state.origin)
#define replorigin_session_origin_lsn (replorigin_xact_state.origin_lsn)
#define replorigin_session_origin_timestamp (replorigin_xact_state.origin_timestamp)
#define sync_error_count sync_table_error_count
#define ALTER_SUBSCRIPTION_REFRESH ALTER_SUBSCRIPTION_REFRESH_PUBLICATION
#define T_ClusterStmt T_RepackStmt
#define GetPublicationRelations GetIncludedPublicationRelations
#define table_beginscan(relation, snapshot, count, keys)                                           \
	table_beginscan(relation, snapshot, count, keys, SO_NONE)
#define DomainHasConstraints(type) DomainHasConstraints(type, NULL)
#define FuncnameGetCandidates(...) FuncnameGetCandidates(__VA_ARGS__, &(int){0})
#define index_build(...) index_build(__VA_ARGS__, true)
#define DefineIndex(...) DefineIndex(NULL, __VA_ARGS__)
#define ExecInsertIndexTuples(result, row, estate, ...)                                            \
	ExecInsertIndexTuples(result, estate, 0, row, NIL, NULL)
#define CheckSubscriptionRelkind(relkind, schema, name)                                            \
	CheckSubscriptionRelkind(relkind, RELKIND_RELATION, schema, name)
#define publication_add_relation(pubid, member, if_not_exists)                                     \
	publication_add_relation(pubid, member, if_not_exists, NULL)
#define worker_type_for(relid) (OidIsValid(relid) ? WORKERTYPE_TABLESYNC : WORKERTYPE_APPLY)
#define logicalrep_worker_find(subid, relid, only_running)                                         \
	logicalrep_worker_find(worker_type_for(relid), subid, relid, only_running)
#define logicalrep_worker_stop(subid, relid)                                                       \
	logicalrep_worker_stop(worker_type_for(relid), subid, relid)
#define PLANNER_PARAMETERS                                                                         \
	Query *query, const char *text, int options, ParamListInfo parameters, ExplainState *explain
#define PLANNER_ARGUMENTS query, text, options, parameters, explain
#define plan_writes(planned, index) bms_is_member(index, (planned)->resultRelationRelids)
#define slot_user(slot)                                                                            \
	((slot)->active_proc != INVALID_PROC_NUMBER ? GetPGProcByNumber((slot)->active_proc) : NULL)
#define setting_variable(record, type) (*(record)->_##type.variable)
#define setting_enum_text(record) config_enum_lookup_by_value(record, *(record)->_enum.variable)

/* FOR ALL TABLES can except tables, and ALTER PUBLICATION can make a publication one of all. */
#define HAS_EXCEPTIONS true
#define excepted_tables(pubid) GetExcludedPublicationTables(pubid, PUBLICATION_PART_ROOT)
#define mark_as_exception(member) ((member).except = true)
#define changes_form(statement) ((statement)->for_all_tables || (statement)->for_all_sequences)

/* ALTER TABLE can split and merge partitions. */
#define regroups_partitions(command)                                                               \
	((command)->subtype == AT_SplitPartition || (command)->subtype == AT_MergePartitions)
#define regrouped_partitions(command)                                                              \
	((command)->subtype == AT_SplitPartition ? list_make1(((PartitionCmd *) (command)->def)->name) \
											 : ((PartitionCmd *) (command)->def)->partlist)

/* Return the RangeVars of the partitions that such a subcommand creates. */
static inline List *
regrouped_into(const AlterTableCmd *command)
{
	PartitionCmd *change = castNode(PartitionCmd, command->def);
	List *names = NIL;

	if (command->subtype == AT_MergePartitions)
		return list_make1(change->name);
	foreach_node(SinglePartitionSpec, partition, change->partlist)
		names = lappend(names, partition->name);
	return names;
}

/* REPACK CONCURRENTLY rewrites a table in a way that an older snapshot cannot read. */
#define repacked_table(tree)                                                                       \
	(IsA(tree, RepackStmt) && ((RepackStmt *) (tree))->relation != NULL &&                         \
			 ((RepackStmt *) (tree))->command == REPACK_COMMAND_REPACK                             \
		 ? ((RepackStmt *) (tree))->relation->relation                                             \
		 : NULL)

/* Property graphs are relations, and have the kind "view". */
#define CASES_OF_VIEWS_SINCE_19 case OBJECT_PROPGRAPH:
#define is_graph_type(type) ((type) == OBJECT_PROPGRAPH)
#define graph_definition(relid)                                                                    \
	TextDatumGetCString(DirectFunctionCall1(pg_get_propgraphdef, ObjectIdGetDatum(relid)))
#define STATEMENTS_SINCE_19                                                                        \
	STATEMENT(CreatePropGraphStmt,                                                                 \
			  (ABOUT(OBJECT_PROPGRAPH), RELATION(CreatePropGraphStmt, pgname),                     \
			   .creates_relation = true),                                                          \
			  ())                                                                                  \
	STATEMENT(AlterPropGraphStmt,                                                                  \
			  (ABOUT(OBJECT_PROPGRAPH), RELATION(AlterPropGraphStmt, pgname),                      \
			   MISSING_OK(AlterPropGraphStmt)),                                                    \
			  (.after = after_alter_graph))

/* A backslash in a plain string is always an ordinary character. */
#define HAS_NONSTANDARD_STRINGS false
#define scan_quietly(extra) ((void) 0)

/* A subscription also has sequences, which are PostgreSQL's own business. */
#define GetSubscriptionRelations(subid, unready)                                                   \
	GetSubscriptionRelations(subid, true, false, unready)
#define subscribed_sequences(subid) (GetSubscriptionRelations)(subid, false, true, false)
#define refreshes_sequences(statement) ((statement)->kind == ALTER_SUBSCRIPTION_REFRESH_SEQUENCES)

/* A foreign server can stand for the connection string, and may fail to give one. */
#ifdef HAS_SUBSCRIPTION_CONNINFO /* the Makefile tells, since this came after beta 1 */
#define subscription_conninfo(sub) SubscriptionConninfo((Subscription *) (sub))
#else
#define GetSubscription(subid, missing_ok) GetSubscription(subid, missing_ok, false, false)
#define subscription_conninfo(sub) ((GetSubscription) ((sub)->oid, false, true, true)->conninfo)
#endif
#define forget_server(form) ((form)->subserver = InvalidOid)
#define connects_by_server(sub)                                                                    \
	OidIsValid(GetSysCacheOid1(SUBSCRIPTIONOID, Anum_pg_subscription_subserver,                    \
							   ObjectIdGetDatum((sub)->oid)))

/* Return the connection string that a new subscription will have, if its owner may use it. */
static inline char *
statement_conninfo(const CreateSubscriptionStmt *statement)
{
	ForeignServer *server;

	if (statement->servername == NULL)
		return statement->conninfo;
	server = GetForeignServerByName(statement->servername, false);
	if (object_aclcheck(ForeignServerRelationId, server->serverid, GetUserId(), ACL_USAGE) !=
		ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_SERVER, server->servername);
	return ForeignServerConnectionString(GetUserId(), server);
}

/* The hook that sees each relation for which the planner has read the catalogs. */
#define planned_relation_hook build_simple_rel_hook
#define planned_relation_hook_type build_simple_rel_hook_type
#define PLANNED_RELATION_ARGUMENTS PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *entry
#define PLANNED_RELATION_PASSED root, rel, entry
#else
#define PLANNER_PARAMETERS Query *query, const char *text, int options, ParamListInfo parameters
#define PLANNER_ARGUMENTS query, text, options, parameters
#define plan_writes(planned, index) list_member_int((planned)->resultRelations, index)
#define slot_user(slot) BackendPidGetProc((slot)->active_pid)
#define setting_variable(record, type) (*((struct config_##type *) (record))->variable)
#define setting_enum_text(record)                                                                  \
	config_enum_lookup_by_value((struct config_enum *) (record), setting_variable(record, enum))
#define TupleDescFinalize(descriptor) ((void) 0)
#define HAS_EXCEPTIONS false
#define excepted_tables(pubid) NIL
#define mark_as_exception(member) ((void) 0)
#define changes_form(statement) false
#define regroups_partitions(command) false
#define regrouped_partitions(command) ((void) (command), NIL)
#define regrouped_into(command) NIL
#define repacked_table(tree) NULL
#define RELKIND_PROPGRAPH 'g'
#define CASES_OF_VIEWS_SINCE_19
#define is_graph_type(type) false
#define graph_definition(relid) NULL
#define STATEMENTS_SINCE_19
#define HAS_NONSTANDARD_STRINGS true
#define scan_quietly(extra) ((extra).escape_string_warning = false)
#define subscribed_sequences(subid) NIL
#define refreshes_sequences(statement) false
#define subscription_conninfo(sub) ((sub)->conninfo)
#define connects_by_server(sub) ((void) (sub), false)
#define forget_server(form) ((void) 0)
#define statement_conninfo(statement) ((statement)->conninfo)
#define planned_relation_hook get_relation_info_hook
#define planned_relation_hook_type get_relation_info_hook_type
#define PLANNED_RELATION_ARGUMENTS PlannerInfo *root, Oid relid, bool inherits, RelOptInfo *rel
#define PLANNED_RELATION_PASSED root, relid, inherits, rel
#endif

#define my_local_xid() local_xid_of(MyProc)
#define add_relation_state(subid, relid, state)                                                    \
	add_relation_state_at(subid, relid, state, InvalidXLogRecPtr)

/*
 * PostgreSQL 14, as a publisher.
 *
 * 14 has no schema publications, row filters or column lists.  Without a row
 * filter the queue cannot be kept private to one publication, so only FOR ALL
 * TABLES may carry DDL there, and no subscription may take it.  Most of what
 * follows stands in for the missing features by saying that they are not in use.
 * The Makefile has every file include this one on 14, as most need it nowhere else.
 */
#if PG_VERSION_NUM < 150000
#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_publication.h"
#include "funcapi.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/int8.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#ifndef DLSUFFIX
#define DLSUFFIX ".so"
#endif
#define GetFlushRecPtr(timeline) (GetFlushRecPtr)()
#define GetWALInsertionTimeLine() ThisTimeLineID
#define AllTablesyncsReady() false
#define Anum_pg_subscription_subskiplsn InvalidAttrNumber
#define PublicationDesc PublicationActions
#define rd_pubdesc rd_pubactions
#define RelationBuildPublicationDesc(relation, actions)                                            \
	(*(actions) = *GetRelationPublicationActions(relation))

/* Functions that 15 renamed */
#define MarkGUCPrefixReserved EmitWarningsOnPlaceholders
#define pg_analyze_and_rewrite_fixedparams pg_analyze_and_rewrite
#define strtou64 pg_strtouint64

static inline int64
pg_strtoint64(const char *text)
{
	int64 value;

	(void) scanint8(text, false, &value);
	return value;
}

/* Functions that 15 added */
#define MAT_SRF_USE_EXPECTED_DESC 0x01

static inline void
InitMaterializedSRF(FunctionCallInfo fcinfo, bits32 flags)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	MemoryContext caller;

	if (result == NULL || !IsA(result, ReturnSetInfo) || result->expectedDesc == NULL ||
		!(result->allowedModes & SFRM_Materialize))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("set-valued function called in context that cannot accept a set"));
	caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);
	result->returnMode = SFRM_Materialize;
	result->setDesc = CreateTupleDescCopy(result->expectedDesc);
	result->setResult =
		tuplestore_begin_heap(result->allowedModes & SFRM_Materialize_Random, false, work_mem);
	MemoryContextSwitchTo(caller);
}

/* Find a row of pg_attrdef by its OID or, if "column" is positive, by its table and column. */
static inline FormData_pg_attrdef
find_column_default(Oid oid, AttrNumber column)
{
	Relation catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	FormData_pg_attrdef found = {0};
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], column > 0 ? Anum_pg_attrdef_adrelid : Anum_pg_attrdef_oid,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(oid));
	ScanKeyInit(&keys[1], Anum_pg_attrdef_adnum, BTEqualStrategyNumber, F_INT2EQ,
				Int16GetDatum(column));
	scan = systable_beginscan(catalog, column > 0 ? AttrDefaultIndexId : AttrDefaultOidIndexId,
							  true, NULL, column > 0 ? 2 : 1, keys);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
		found = *(Form_pg_attrdef) GETSTRUCT(tuple);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

#define GetAttrDefaultOid(relid, column) (find_column_default(relid, column).oid)

static inline ObjectAddress
GetAttrDefaultColumnAddress(Oid oid)
{
	FormData_pg_attrdef found = find_column_default(oid, 0);

	return OidIsValid(found.oid) ? (ObjectAddress){RelationRelationId, found.adrelid, found.adnum}
								 : InvalidObjectAddress;
}

/* In 14 this is a macro, which cannot be used twice in one expression. */
static inline Datum
heap_getattr_once(HeapTuple tuple, int column, TupleDesc descriptor, bool *isnull)
{
	return heap_getattr(tuple, column, descriptor, isnull);
}
#undef heap_getattr
#define heap_getattr heap_getattr_once

/* No publication has a schema, and no table a row filter or a column list. */
#define Anum_pg_publication_rel_prqual (Natts_pg_publication_rel + 1)
#define Anum_pg_publication_rel_prattrs (Natts_pg_publication_rel + 2)
#define pub_collist_to_bitmapset(columns, value, context) ((void) (value), (Bitmapset *) NULL)
#define GetAllSchemaPublicationRelations(pubid, partitions) NIL
#define GetPublicationSchemas(pubid) ((void) (pubid), NIL)
#define PublicationNamespaceRelationId PG_UINT32_MAX

/* Return the tables in a schema that a publication could hold. */
static inline List *
GetSchemaPublicationRelations(Oid schema, PublicationPartOpt partitions)
{
	List *tables = list_concat(GetAllTablesPublicationRelations(true),
							   GetAllTablesPublicationRelations(false));
	ListCell *cell;

	list_sort(tables, list_oid_cmp);
	list_deduplicate_oid(tables);
	foreach(cell, tables)
	{
		if (get_rel_namespace(lfirst_oid(cell)) != schema)
			tables = foreach_delete_current(tables, cell);
	}
	return tables;
}

/* ALTER PUBLICATION.  Its objects are looked at only if it could carry DDL for chosen tables. */
typedef struct PublicationTable
{
	RangeVar *relation;
	List *columns;
} PublicationTable;

typedef struct PublicationObjSpec
{
	enum
	{
		PUBLICATIONOBJ_TABLE,
		PUBLICATIONOBJ_TABLES_IN_SCHEMA
	} pubobjtype;
	char *name;
	PublicationTable *pubtable;
} PublicationObjSpec;

typedef struct PublicationRelInfo
{
	Relation relation;
	Node *whereClause;
} PublicationRelInfo;

#define pubobjects tables
#define AP_SetObjects DEFELEM_SET
#define AP_DropObjects DEFELEM_DROP
#define publication_add_relation(pubid, member, if_not_exists)                                     \
	publication_add_relation(pubid, (member)->relation, if_not_exists)

/* Subscriptions count no errors. */
typedef struct PgStat_StatSubEntry
{
	PgStat_Counter apply_error_count;
	PgStat_Counter sync_error_count;
} PgStat_StatSubEntry;

#define pgstat_fetch_stat_subscription(subid) NULL

#endif /* 14 */

#endif /* DDL_SYNC_COMPAT_H */
