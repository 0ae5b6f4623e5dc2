/*
 * statement_list.h
 *	  One entry for each type of DDL statement: what it is about, and what to do.
 *
 * An entry is STATEMENT(node, (facts), (handlers)).  The facts fill a
 * StatementType in sql/statement_types.c, which every layer may read.  The
 * handlers fill a StatementHandlers in statements/dispatch_table.c, the top
 * layer.  Like the server's cmdtaglist.h, this file is expanded once for each,
 * and so has no include guard.
 *
 * The type of its object gives a statement its kind (see object_type_kind).  A
 * type with no kind is never sent.  A statement with no entry is refused.
 */

/* Tables and their parts */
STATEMENT(AlterTableStmt,
		  (ABOUT_ANY(AlterTableStmt, objtype), RELATION(AlterTableStmt, relation),
		   MISSING_OK(AlterTableStmt)),
		  (.before = before_alter_table, .after = after_alter_table))
STATEMENT(CreateStmt,
		  (ABOUT(OBJECT_TABLE), RELATION(CreateStmt, relation), IF_NOT_EXISTS(CreateStmt),
		   .creates_relation = true),
		  (.before = before_create_table, .after = after_create_table))
STATEMENT(IndexStmt,
		  (ABOUT(OBJECT_INDEX), RELATION(IndexStmt, relation), IF_NOT_EXISTS(IndexStmt),
		   CONCURRENT(IndexStmt)),
		  (.before = before_index, .after = after_index))
STATEMENT(CreateTableAsStmt,
		  (ABOUT_ANY(CreateTableAsStmt, objtype), IF_NOT_EXISTS(CreateTableAsStmt),
		   .into_at = offsetof(CreateTableAsStmt, into)),
		  (.before = before_create_table_as, .after = after_create_table_as))
STATEMENT(AlterTableMoveAllStmt, (ABOUT_ANY(AlterTableMoveAllStmt, objtype)),
		  (.after = after_move_all))
STATEMENT(ReindexStmt,
		  (ABOUT(OBJECT_INDEX), .textless = true, .fires_no_event = !REINDEX_FIRES_EVENTS),
		  (.before = before_reindex, .after = after_reindex))
STATEMENT(TruncateStmt, (ABOUT(OBJECT_TABLE), .textless = true, .fires_no_event = true),
		  (.before = before_truncate, .after = after_truncate))
STATEMENT(CreateSeqStmt, (ABOUT(OBJECT_SEQUENCE), IF_NOT_EXISTS(CreateSeqStmt)), ())
STATEMENT(AlterSeqStmt,
		  (ABOUT(OBJECT_SEQUENCE), RELATION(AlterSeqStmt, sequence), MISSING_OK(AlterSeqStmt)),
		  (.before = before_sequence, .after = after_sequence))
STATEMENT(CreatePolicyStmt, (ABOUT(OBJECT_POLICY), RELATION(CreatePolicyStmt, table)),
		  (.after = after_create_policy))
STATEMENT(AlterPolicyStmt, (ABOUT(OBJECT_POLICY), RELATION(AlterPolicyStmt, table)),
		  (.before = before_alter_policy, .after = after_alter_policy))
STATEMENT(CreateTrigStmt, (ABOUT(OBJECT_TRIGGER), RELATION(CreateTrigStmt, relation)), ())
STATEMENT(RuleStmt, (ABOUT(OBJECT_RULE), RELATION(RuleStmt, relation)), ())

/* Statements about any type of object */
STATEMENT(DropStmt, (ABOUT_ANY(DropStmt, removeType), MISSING_OK(DropStmt), CONCURRENT(DropStmt)),
		  (.before = before_drop, .after = after_drop))
STATEMENT(GrantStmt, (ABOUT_ANY(GrantStmt, objtype)),
		  (.before = before_grant, .after = after_grant))
STATEMENT(RenameStmt,
		  (ABOUT_ANY(RenameStmt, renameType), RELATION(RenameStmt, relation),
		   MISSING_OK(RenameStmt)),
		  (.before = before_rename, .after = after_rename))
STATEMENT(AlterObjectSchemaStmt,
		  (ABOUT_ANY(AlterObjectSchemaStmt, objectType), RELATION(AlterObjectSchemaStmt, relation),
		   MISSING_OK(AlterObjectSchemaStmt)),
		  (.before = before_set_schema, .after = after_set_schema))
STATEMENT(AlterOwnerStmt, (ABOUT_ANY(AlterOwnerStmt, objectType)), ())
STATEMENT(AlterObjectDependsStmt,
		  (ABOUT_ANY(AlterObjectDependsStmt, objectType),
		   RELATION(AlterObjectDependsStmt, relation)),
		  ())
STATEMENT(CommentStmt, (ABOUT_ANY(CommentStmt, objtype), OBJECT(CommentStmt, object)), ())
STATEMENT(SecLabelStmt, (ABOUT_ANY(SecLabelStmt, objtype), OBJECT(SecLabelStmt, object)),
		  (.after = after_label))
STATEMENT(DefineStmt, (ABOUT_ANY(DefineStmt, kind), IF_NOT_EXISTS(DefineStmt)), ())
STATEMENT(DropOwnedStmt, (ABOUT(OBJECT_DEFACL)),
		  (.before = before_drop_owned, .after = after_drop_owned))
STATEMENT(ReassignOwnedStmt, (ABOUT(OBJECT_DEFACL), .fires_no_event = true),
		  (.before = before_reassign_owned, .after = after_reassign_owned))
STATEMENT(AlterDefaultPrivilegesStmt, (ABOUT(OBJECT_DEFACL)), (.after = after_default_privileges))

/* The other named kinds */
STATEMENT(ViewStmt, (ABOUT(OBJECT_VIEW), RELATION(ViewStmt, view), .creates_relation = true), ())
STATEMENT(RefreshMatViewStmt, (ABOUT(OBJECT_MATVIEW), RELATION(RefreshMatViewStmt, relation)),
		  (.before = before_refresh, .after = after_refresh))
STATEMENTS_SINCE_19
STATEMENT(CompositeTypeStmt, (ABOUT(OBJECT_TYPE)), ())
STATEMENT(CreateEnumStmt, (ABOUT(OBJECT_TYPE)), ())
STATEMENT(CreateRangeStmt, (ABOUT(OBJECT_TYPE)), ())
STATEMENT(AlterEnumStmt, (ABOUT(OBJECT_TYPE)), (.before = before_alter_enum))
STATEMENT(AlterTypeStmt, (ABOUT(OBJECT_TYPE)), ())
STATEMENT(CreateDomainStmt, (ABOUT(OBJECT_DOMAIN)), ())
STATEMENT(AlterDomainStmt,
		  (ABOUT(OBJECT_DOMAIN), OBJECT(AlterDomainStmt, typeName), MISSING_OK(AlterDomainStmt)),
		  (.after = send_unless_no_op))
STATEMENT(CreateFunctionStmt, (ABOUT(OBJECT_FUNCTION)),
		  (.before = before_function, .after = after_function))
STATEMENT(AlterFunctionStmt, (ABOUT_ANY(AlterFunctionStmt, objtype)), (.before = before_function))
STATEMENT(CreateSchemaStmt, (ABOUT(OBJECT_SCHEMA), IF_NOT_EXISTS(CreateSchemaStmt)),
		  (.after = after_create_schema))
STATEMENT(CreateExtensionStmt, (ABOUT(OBJECT_EXTENSION), IF_NOT_EXISTS(CreateExtensionStmt)),
		  (.before = before_extension_script, .after = after_extension_script))
STATEMENT(AlterExtensionStmt, (ABOUT(OBJECT_EXTENSION)),
		  (.before = before_extension_script, .after = after_extension_script))
STATEMENT(AlterExtensionContentsStmt, (ABOUT(OBJECT_EXTENSION)), (.after = after_extension_member))

/* Only under ddl = 'all' */
STATEMENT(CreateAmStmt, (ABOUT(OBJECT_ACCESS_METHOD)), ())
STATEMENT(CreateCastStmt, (ABOUT(OBJECT_CAST)), ())
STATEMENT(AlterCollationStmt, (ABOUT(OBJECT_COLLATION)), ())
STATEMENT(CreateConversionStmt, (ABOUT(OBJECT_CONVERSION)), ())
STATEMENT(CreateFdwStmt, (ABOUT(OBJECT_FDW)), ())
STATEMENT(AlterFdwStmt, (ABOUT(OBJECT_FDW)), ())
STATEMENT(CreateForeignServerStmt,
		  (ABOUT(OBJECT_FOREIGN_SERVER), IF_NOT_EXISTS(CreateForeignServerStmt)), ())
STATEMENT(AlterForeignServerStmt, (ABOUT(OBJECT_FOREIGN_SERVER)), ())
STATEMENT(CreateForeignTableStmt,
		  (ABOUT(OBJECT_FOREIGN_TABLE), RELATION(CreateStmt, relation), IF_NOT_EXISTS(CreateStmt),
		   .creates_relation = true),
		  ())
STATEMENT(ImportForeignSchemaStmt, (ABOUT(OBJECT_FOREIGN_TABLE)), (.after = after_import_schema))
STATEMENT(CreatePLangStmt, (ABOUT(OBJECT_LANGUAGE)), ())
STATEMENT(CreateOpClassStmt, (ABOUT(OBJECT_OPCLASS)), ())
STATEMENT(AlterOperatorStmt, (ABOUT(OBJECT_OPERATOR)), ())
STATEMENT(CreateOpFamilyStmt, (ABOUT(OBJECT_OPFAMILY)), ())
STATEMENT(AlterOpFamilyStmt, (ABOUT(OBJECT_OPFAMILY)), ())
STATEMENT(CreateStatsStmt, (ABOUT(OBJECT_STATISTIC_EXT), IF_NOT_EXISTS(CreateStatsStmt)), ())
STATEMENT(AlterStatsStmt, (ABOUT(OBJECT_STATISTIC_EXT), MISSING_OK(AlterStatsStmt)),
		  (.after = send_unless_no_op))
STATEMENT(CreateTransformStmt, (ABOUT(OBJECT_TRANSFORM)), ())
STATEMENT(AlterTSConfigurationStmt, (ABOUT(OBJECT_TSCONFIGURATION)),
		  (.before = before_text_search_configuration))
STATEMENT(AlterTSDictionaryStmt, (ABOUT(OBJECT_TSDICTIONARY)), ())

/* Never sent */
STATEMENT(CreateUserMappingStmt, (ABOUT(OBJECT_USER_MAPPING)), ())
STATEMENT(AlterUserMappingStmt, (ABOUT(OBJECT_USER_MAPPING)), ())
STATEMENT(DropUserMappingStmt, (ABOUT(OBJECT_USER_MAPPING)), ())
STATEMENT(CreatePublicationStmt, (ABOUT(OBJECT_PUBLICATION)),
		  (.before = before_publication, .after = after_publication))
STATEMENT(AlterPublicationStmt, (ABOUT(OBJECT_PUBLICATION)),
		  (.before = before_publication, .after = after_publication))
STATEMENT(CreateSubscriptionStmt, (ABOUT(OBJECT_SUBSCRIPTION)),
		  (.before = before_create_subscription, .after = after_create_subscription))
STATEMENT(AlterSubscriptionStmt, (ABOUT(OBJECT_SUBSCRIPTION)),
		  (.before = before_alter_subscription, .after = after_alter_subscription))
STATEMENT(DropSubscriptionStmt, (ABOUT(OBJECT_SUBSCRIPTION)),
		  (.before = before_drop_subscription, .after = after_drop_subscription))
