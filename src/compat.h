/*
 * compat.h
 *	  Everything that differs between the supported majors.
 */
#ifndef DDL_SYNC_COMPAT_H
#define DDL_SYNC_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "ddl_sync needs PostgreSQL 15 or later"
#endif

#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_subscription_rel.h"
#include "commands/event_trigger.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "replication/walreceiver.h"
#include "replication/worker_internal.h"
#include "utils/acl.h"
#include "utils/relcache.h"

#if PG_VERSION_NUM >= 160000
#define can_set_role(member, role) member_can_set_role(member, role)
#define may_create_subscription() has_privs_of_role(GetUserId(), ROLE_PG_CREATE_SUBSCRIPTION)
#define applies_rows_as_owner(sub) ((sub)->runasowner)
#define requires_password(sub) ((sub)->passwordrequired)
#define HAS_RUN_AS_OWNER true
#define ignores_relayed_rows(sub) (strcmp((sub)->origin, LOGICALREP_ORIGIN_NONE) == 0)
#define all_relations(subid) GetSubscriptionRelations(subid, false)
#define unready_relations(subid) GetSubscriptionRelations(subid, true)
#define sync_origin_name ReplicationOriginNameForLogicalRep
#define apply_origin_name(subid, name, size)                                                       \
	ReplicationOriginNameForLogicalRep(subid, InvalidOid, name, size)
#define check_conninfo(conninfo, password) walrcv_check_conninfo(conninfo, password)
#define insert_index_entries(result, row, estate)                                                  \
	(void) ExecInsertIndexTuples(result, row, estate, false, false, NULL, NIL, false)
#else
#define can_set_role(member, role) is_member_of_role(member, role)
#define may_create_subscription() superuser()
#define applies_rows_as_owner(sub) true
#define requires_password(sub) false
#define HAS_RUN_AS_OWNER false
#define ignores_relayed_rows(sub) ((void) (sub), false)
#define all_relations(subid) GetSubscriptionRelations(subid)
#define unready_relations(subid) GetSubscriptionNotReadyRelations(subid)
#define sync_origin_name ReplicationOriginNameForTablesync
#define apply_origin_name(subid, name, size) snprintf(name, size, "pg_%u", subid)
#define check_conninfo(conninfo, password) walrcv_check_conninfo(conninfo)
#define RelationSetNewRelfilenumber RelationSetNewRelfilenode
#define rd_newRelfilelocatorSubid rd_newRelfilenodeSubid
#define insert_index_entries(result, row, estate)                                                  \
	(void) ExecInsertIndexTuples(result, row, estate, false, false, NULL, NIL)
#endif

#if PG_VERSION_NUM >= 170000
#define connect_replication(conninfo, password, name, error)                                       \
	walrcv_connect(conninfo, true, true, password, name, error)
#elif PG_VERSION_NUM >= 160000
#define connect_replication(conninfo, password, name, error)                                       \
	walrcv_connect(conninfo, true, password, name, error)
#else
#define connect_replication(conninfo, password, name, error)                                       \
	walrcv_connect(conninfo, true, name, error)
#endif

#if PG_VERSION_NUM >= 170000
#define add_relation_state_at(subid, relid, state, lsn)                                            \
	AddSubscriptionRelState(subid, relid, state, lsn, false)
#define rebuild_indexes(relid, flags) reindex_relation(NULL, relid, flags, &(ReindexParams){0})
#define make_json_lexer(text, length, encoding)                                                    \
	makeJsonLexContextCstringLen(NULL, text, length, encoding, true)
#define REINDEX_FIRES_EVENTS true
#define event_triggers_are_on() event_triggers
#define my_local_xid() (MyProc->vxid.lxid)
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#else
#define add_relation_state_at(subid, relid, state, lsn)                                            \
	AddSubscriptionRelState(subid, relid, state, lsn)
#define rebuild_indexes(relid, flags) reindex_relation(relid, flags, &(ReindexParams){0})
#define make_json_lexer(text, length, encoding)                                                    \
	makeJsonLexContextCstringLen(text, length, encoding, true)
#define REINDEX_FIRES_EVENTS false
#define event_triggers_are_on() true
#define my_local_xid() (MyProc->lxid)
#define lock_is_held(tag, mode) LockHeldByMe(tag, mode)
#define AT_SetExpression AT_DropExpression
#define ACL_MAINTAIN 0
#endif

#if PG_VERSION_NUM >= 180000
#define is_constraint_attribute(type)                                                              \
	((type) >= CONSTR_ATTR_DEFERRABLE && (type) <= CONSTR_ATTR_NOT_ENFORCED)
#define primary_key_index(relation) RelationGetPrimaryKeyIndex(relation, false)
#define altered_constraint_name(node) castNode(ATAlterConstraint, node)->conname
#define expand_virtual_columns(node, relation) expand_generated_columns_in_expr(node, relation, 1)
#define ri_ConstraintExprs ri_CheckConstraintExprs
#define not_null_is_unproven(descriptor, i)                                                        \
	(TupleDescCompactAttr(descriptor, i)->attnullability == ATTNULLABLE_INVALID)
#else
#define is_constraint_attribute(type)                                                              \
	((type) >= CONSTR_ATTR_DEFERRABLE && (type) <= CONSTR_ATTR_IMMEDIATE)
#define primary_key_index(relation) RelationGetPrimaryKeyIndex(relation)
#define expand_virtual_columns(node, relation) (node)
#define altered_constraint_name(node) castNode(Constraint, node)->conname
#define CONSTRAINT_NOTNULL 'n'
#define not_null_is_unproven(descriptor, i) false
#endif

#define add_relation_state(subid, relid, state)                                                    \
	add_relation_state_at(subid, relid, state, InvalidXLogRecPtr)

#endif /* DDL_SYNC_COMPAT_H */
