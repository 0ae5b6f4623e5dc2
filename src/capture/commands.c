/*
 * commands.c
 *	  One entry for each type of DDL statement: what it is about, and what to do.
 *
 * The type of its object gives a statement its kind (see object_type_kind).  A
 * type with no kind is never sent.  A statement with no entry is refused.
 */
#include "postgres.h"

#include "capture/capture.h"

#define ABOUT(node, object_type) .tag = T_##node, .type = (object_type)
#define ABOUT_ANY(node, field) .tag = T_##node, .type_at = offsetof(node, field)
#define RELATION(node, field) .relation_at = offsetof(node, field)
#define OBJECT(node, field) .object_at = offsetof(node, field)
#define IF_NOT_EXISTS(node) .if_not_exists_at = offsetof(node, if_not_exists)

static const Command commands[] = {
	/* Tables and their parts */
	{ABOUT_ANY(AlterTableStmt, objtype), RELATION(AlterTableStmt, relation),
	 .before = before_alter_table, .after = after_alter_table},
	{ABOUT(CreateStmt, OBJECT_TABLE), RELATION(CreateStmt, relation), IF_NOT_EXISTS(CreateStmt),
	 .before = before_create_table, .after = after_create_table},
	{ABOUT(IndexStmt, OBJECT_INDEX), RELATION(IndexStmt, relation), IF_NOT_EXISTS(IndexStmt),
	 .before = before_index, .after = after_index},
	{ABOUT_ANY(CreateTableAsStmt, objtype), IF_NOT_EXISTS(CreateTableAsStmt),
	 .before = before_create_table_as, .after = after_create_table_as},
	{ABOUT_ANY(AlterTableMoveAllStmt, objtype), .after = after_move_all},
	{ABOUT(ReindexStmt, OBJECT_INDEX), .textless = true, .before = before_reindex,
	 .after = after_reindex},
	{ABOUT(TruncateStmt, OBJECT_TABLE), .textless = true, .before = before_truncate,
	 .after = after_truncate},
	{ABOUT(CreateSeqStmt, OBJECT_SEQUENCE), IF_NOT_EXISTS(CreateSeqStmt)},
	{ABOUT(AlterSeqStmt, OBJECT_SEQUENCE), RELATION(AlterSeqStmt, sequence),
	 .after = after_sequence},
	{ABOUT(CreatePolicyStmt, OBJECT_POLICY), RELATION(CreatePolicyStmt, table)},
	{ABOUT(AlterPolicyStmt, OBJECT_POLICY), RELATION(AlterPolicyStmt, table),
	 .before = before_alter_policy, .after = after_alter_policy},
	{ABOUT(CreateTrigStmt, OBJECT_TRIGGER), RELATION(CreateTrigStmt, relation)},
	{ABOUT(RuleStmt, OBJECT_RULE), RELATION(RuleStmt, relation)},

	/* Statements about any type of object */
	{ABOUT_ANY(DropStmt, removeType), .before = before_drop, .after = after_drop},
	{ABOUT_ANY(GrantStmt, objtype), .after = after_grant},
	{ABOUT_ANY(RenameStmt, renameType), RELATION(RenameStmt, relation), .before = before_rename,
	 .after = after_rename},
	{ABOUT_ANY(AlterObjectSchemaStmt, objectType), RELATION(AlterObjectSchemaStmt, relation),
	 .before = before_set_schema, .after = after_set_schema},
	{ABOUT_ANY(AlterOwnerStmt, objectType)},
	{ABOUT_ANY(AlterObjectDependsStmt, objectType), RELATION(AlterObjectDependsStmt, relation)},
	{ABOUT_ANY(CommentStmt, objtype), OBJECT(CommentStmt, object)},
	{ABOUT_ANY(SecLabelStmt, objtype), OBJECT(SecLabelStmt, object), .after = after_label},
	{ABOUT_ANY(DefineStmt, kind), IF_NOT_EXISTS(DefineStmt)},
	{ABOUT(DropOwnedStmt, OBJECT_DEFACL), .before = before_drop_owned, .after = after_drop_owned},
	{ABOUT(ReassignOwnedStmt, OBJECT_DEFACL), .after = after_reassign_owned},
	{ABOUT(AlterDefaultPrivilegesStmt, OBJECT_DEFACL)},

	/* The other named kinds */
	{ABOUT(ViewStmt, OBJECT_VIEW), RELATION(ViewStmt, view)},
	{ABOUT(RefreshMatViewStmt, OBJECT_MATVIEW), RELATION(RefreshMatViewStmt, relation),
	 .after = after_matview},
	{ABOUT(CompositeTypeStmt, OBJECT_TYPE)},
	{ABOUT(CreateEnumStmt, OBJECT_TYPE)},
	{ABOUT(CreateRangeStmt, OBJECT_TYPE)},
	{ABOUT(AlterEnumStmt, OBJECT_TYPE), .before = before_alter_enum},
	{ABOUT(AlterTypeStmt, OBJECT_TYPE)},
	{ABOUT(CreateDomainStmt, OBJECT_DOMAIN)},
	{ABOUT(AlterDomainStmt, OBJECT_DOMAIN), OBJECT(AlterDomainStmt, typeName)},
	{ABOUT(CreateFunctionStmt, OBJECT_FUNCTION), .before = before_function,
	 .after = after_function},
	{ABOUT_ANY(AlterFunctionStmt, objtype), .before = before_function},
	{ABOUT(CreateSchemaStmt, OBJECT_SCHEMA), IF_NOT_EXISTS(CreateSchemaStmt),
	 .after = after_create_schema},
	{ABOUT(CreateExtensionStmt, OBJECT_EXTENSION), .before = before_extension_script,
	 .after = after_extension_script},
	{ABOUT(AlterExtensionStmt, OBJECT_EXTENSION), .before = before_extension_script,
	 .after = after_extension_script},
	{ABOUT(AlterExtensionContentsStmt, OBJECT_EXTENSION)},

	/* Only under ddl = 'all' */
	{ABOUT(CreateAmStmt, OBJECT_ACCESS_METHOD)},
	{ABOUT(CreateCastStmt, OBJECT_CAST)},
	{ABOUT(AlterCollationStmt, OBJECT_COLLATION)},
	{ABOUT(CreateConversionStmt, OBJECT_CONVERSION)},
	{ABOUT(CreateFdwStmt, OBJECT_FDW)},
	{ABOUT(AlterFdwStmt, OBJECT_FDW)},
	{ABOUT(CreateForeignServerStmt, OBJECT_FOREIGN_SERVER), IF_NOT_EXISTS(CreateForeignServerStmt)},
	{ABOUT(AlterForeignServerStmt, OBJECT_FOREIGN_SERVER)},
	{ABOUT(CreateForeignTableStmt, OBJECT_FOREIGN_TABLE), RELATION(CreateStmt, relation),
	 IF_NOT_EXISTS(CreateStmt)},
	{ABOUT(ImportForeignSchemaStmt, OBJECT_FOREIGN_TABLE), .after = after_import_schema},
	{ABOUT(CreatePLangStmt, OBJECT_LANGUAGE)},
	{ABOUT(CreateOpClassStmt, OBJECT_OPCLASS)},
	{ABOUT(AlterOperatorStmt, OBJECT_OPERATOR)},
	{ABOUT(CreateOpFamilyStmt, OBJECT_OPFAMILY)},
	{ABOUT(AlterOpFamilyStmt, OBJECT_OPFAMILY)},
	{ABOUT(CreateStatsStmt, OBJECT_STATISTIC_EXT), IF_NOT_EXISTS(CreateStatsStmt)},
	{ABOUT(AlterStatsStmt, OBJECT_STATISTIC_EXT)},
	{ABOUT(CreateTransformStmt, OBJECT_TRANSFORM)},
	{ABOUT(AlterTSConfigurationStmt, OBJECT_TSCONFIGURATION)},
	{ABOUT(AlterTSDictionaryStmt, OBJECT_TSDICTIONARY)},

	/* Never sent */
	{ABOUT(CreateUserMappingStmt, OBJECT_USER_MAPPING)},
	{ABOUT(AlterUserMappingStmt, OBJECT_USER_MAPPING)},
	{ABOUT(DropUserMappingStmt, OBJECT_USER_MAPPING)},
	{ABOUT(CreatePublicationStmt, OBJECT_PUBLICATION), .before = before_publication,
	 .after = after_publication},
	{ABOUT(AlterPublicationStmt, OBJECT_PUBLICATION), .before = before_publication,
	 .after = after_publication},
	{ABOUT(CreateSubscriptionStmt, OBJECT_SUBSCRIPTION), .before = before_create_subscription,
	 .after = after_create_subscription},
	{ABOUT(AlterSubscriptionStmt, OBJECT_SUBSCRIPTION), .before = before_alter_subscription,
	 .after = after_alter_subscription},
	{ABOUT(DropSubscriptionStmt, OBJECT_SUBSCRIPTION), .before = before_drop_subscription,
	 .after = after_drop_subscription},
};

/* NULL past the last. */
const Command *
command_at(int position)
{
	return position < (int) lengthof(commands) ? &commands[position] : NULL;
}

/* NULL if the statement is no DDL that we know. */
const Command *
command_for(Node *tree)
{
	for (size_t i = 0; i < lengthof(commands); i++)
	{
		if (commands[i].tag == nodeTag(tree))
			return &commands[i];
	}
	return NULL;
}

Subject
command_subject(const Command *command, Node *tree)
{
	const char *node = (const char *) tree;

	return (Subject){
		.type = command->type_at ? *(const ObjectType *) (node + command->type_at) : command->type,
		.relation =
			command->relation_at ? *(RangeVar *const *) (node + command->relation_at) : NULL,
		.object = command->object_at ? *(Node *const *) (node + command->object_at) : NULL,
		.if_not_exists =
			command->if_not_exists_at && *(const bool *) (node + command->if_not_exists_at)};
}
