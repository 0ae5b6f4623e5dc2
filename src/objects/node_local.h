/*
 * node_local.h
 *	  Which tables hold working state that each node keeps for itself.
 */
#ifndef DDL_SYNC_NODE_LOCAL_H
#define DDL_SYNC_NODE_LOCAL_H

extern void node_local_init(void);
extern bool schema_is_node_local(Oid schema);
extern bool relation_is_node_local(Oid relid);
extern bool trigger_is_node_local(Oid trigger);

#endif /* DDL_SYNC_NODE_LOCAL_H */
