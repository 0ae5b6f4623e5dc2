/*
 * mode.c
 *	  IvorySQL's two modes, and its settings that change what SQL means.
 *
 * The mode is an ordinary setting.  A client's port gives it its first value,
 * and an apply worker starts in PostgreSQL's.
 */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/ora_compatible.h"

#include "mode.h"

/* Under the pinned values, quoted names and empty strings are what they are in PostgreSQL. */
const ReplaySetting ivorysql_settings[] = {
	{MODE_SETTING, "pg"},
	{"ivorysql.identifier_case_switch", "normal"},
	{"ivorysql.enable_case_switch", "on"},
	{"ivorysql.identifier_case_from_pg_dump", "off"},
	{"ivorysql.enable_emptystring_to_NULL", "off"},
	{"ivorysql.default_with_rowids", "off"},
	{"ivorysql.rowid_seq_cache", "20"},
	{"ivorysql.enable_seq_scale_fixed", "off"},
	{"ivorysql.allow_out_parameter_const", "off"},
	{"ivorysql.out_parameter_column_position", "off"},
	{"ivorysql.datetime_ignore_nls_mask", "0"},
	{"nls_length_semantics", "byte"},
	{"nls_date_format", FULL_DATE_FORMAT},
	{"nls_timestamp_format", FULL_TIMESTAMP_FORMAT},
	{"nls_timestamp_tz_format", FULL_TIMESTAMP_TZ_FORMAT},
	{NULL, NULL},
};

bool
in_oracle_mode(void)
{
	return compatible_db == ORA_PARSER;
}

/* Change a setting until the current GUC nest level ends. */
void
set_for_level(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, ERROR,
							 false);
}

/* Switch to mode "pg" or "oracle", until leave_mode or an error. */
int
enter_mode(const char *mode)
{
	int level = NewGUCNestLevel();

	set_for_level(MODE_SETTING, mode);
	return level;
}

/* Undo enter_mode, but keep what SQL has SET in between. */
void
leave_mode(int level)
{
	AtEOXact_GUC(true, level);
}
