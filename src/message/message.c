/*
 * message.c
 *	  Turns a Message's fields into message_extra, and back.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/numeric.h"

#include "catalog/names.h"
#include "catalog/objects.h"
#include "message/json.h"
#include "message/message.h"

typedef enum Shape
{
	SHAPE_STRING,
	SHAPE_BOOL,
	SHAPE_STRINGS,
	SHAPE_TUPLES,
	SHAPE_PAIRS
} Shape;

typedef struct Field
{
	const char *key;
	size_t offset;
	Shape shape;
	int width; /* of a tuple, or of a list of strings; zero for any */
} Field;

#define FIELD(name, shape, width)                                                                  \
	{                                                                                              \
		CppAsString(name), offsetof(Message, name), shape, width                                   \
	}

/* An empty field is left out, and a key that is not listed here is ignored. */
static const Field fields[] = {
	FIELD(dialect, SHAPE_STRING, 0),
	FIELD(role, SHAPE_STRING, 0),
	FIELD(xact, SHAPE_STRING, 0),
	FIELD(manual, SHAPE_STRINGS, 0),
	FIELD(steps, SHAPE_TUPLES, STEP_WIDTH),
	FIELD(dbname, SHAPE_STRING, 0),
	FIELD(clock, SHAPE_STRING, 0),
	FIELD(settings, SHAPE_PAIRS, 0),
	FIELD(properties, SHAPE_PAIRS, 0),
	FIELD(schema, SHAPE_STRING, 0),
	FIELD(tables, SHAPE_TUPLES, 2),
	FIELD(all_tables, SHAPE_BOOL, 0),
	FIELD(harmless, SHAPE_BOOL, 0),
	FIELD(removes_names, SHAPE_BOOL, 0),
	FIELD(adds_key, SHAPE_BOOL, 0),
	FIELD(values_follow, SHAPE_BOOL, 0),
	FIELD(names, SHAPE_TUPLES, NAME_WIDTH),
	FIELD(unless, SHAPE_STRINGS, NAME_WIDTH),
	FIELD(expect, SHAPE_TUPLES, NAME_WIDTH + 1),
	FIELD(part_of, SHAPE_STRING, 0),
	FIELD(table, SHAPE_STRINGS, 2),
	FIELD(root, SHAPE_STRINGS, 2),
	FIELD(others, SHAPE_STRINGS, 0),
	FIELD(rows, SHAPE_STRING, 0),
	FIELD(unlisted, SHAPE_BOOL, 0),
	FIELD(unserved, SHAPE_STRINGS, 0),
	FIELD(columns, SHAPE_STRINGS, 0),
	FIELD(dropped, SHAPE_STRINGS, 0),
	FIELD(last, SHAPE_BOOL, 0),
};

/* A message from the current user, in the PostgreSQL dialect and with default settings. */
Message *
message_new(char type, Kinds kinds)
{
	Message *message = palloc0(sizeof(Message));

	message->type = type;
	message->kinds = kinds;
	message->search_path = GENERATED_PATH;
	message->dialect = "postgres";
	message->role = GetUserNameFromId(GetUserId(), false);
	message_renew_id(message);
	return message;
}

/* Random for each process and then counted, which is kind to the history's index. */
void
message_renew_id(Message *message)
{
	static pg_uuid_t next;
	static uint32 counter = 0;
	uint32 suffix;

	if (counter == 0 && !pg_strong_random(next.data, UUID_LEN))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate random values"));
	suffix = pg_hton32(counter++);
	memcpy(next.data + UUID_LEN - sizeof(suffix), &suffix, sizeof(suffix));
	message->id = next;
}

char *
message_id_text(const Message *message)
{
	return DatumGetCString(DirectFunctionCall1(uuid_out, PointerGetDatum(&message->id)));
}

void
message_set_table(Message *message, Oid relid)
{
	message->table = relation_name_parts(relid);
	message->target_table = relation_name(relid);
}

/* Whether it changes a table under the feet of other subscriptions that bring it too. */
bool
message_needs_turn(const Message *message)
{
	return message->type == MESSAGE_STATEMENT ||
		   (message->type == MESSAGE_ROWS && strcmp(message->rows, ROWS_CLEAR) == 0);
}

char *
message_encode_extra(const Message *message)
{
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfoString(&json, "{\"version\":" CppAsString2(MESSAGE_VERSION));
	for (const Field *field = fields; field < fields + lengthof(fields); field++)
	{
		const void *place = (const char *) message + field->offset;

		if (field->shape == SHAPE_BOOL ? !*(const bool *) place : *(void *const *) place == NULL)
			continue;
		appendStringInfoString(&json, ",\"");
		appendStringInfoString(&json, field->key);
		appendStringInfoString(&json, "\":");
		switch (field->shape)
		{
			case SHAPE_STRING:
				escape_json(&json, *(char *const *) place);
				break;
			case SHAPE_BOOL:
				appendStringInfoString(&json, "true");
				break;
			case SHAPE_STRINGS:
				json_append_strings(&json, *(List *const *) place);
				break;
			case SHAPE_TUPLES:
				json_append_tuples(&json, *(List *const *) place);
				break;
			case SHAPE_PAIRS:
				json_append_pairs(&json, *(List *const *) place);
				break;
		}
	}
	appendStringInfoChar(&json, '}');
	return json.data;
}

static void
require(bool condition, const char *what)
{
	if (!condition)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("malformed ddl_sync message: \"%s\" is missing or invalid", what));
}

static void
decode_field(const Field *field, const JsonbValue *value, void *place)
{
	switch (field->shape)
	{
		case SHAPE_STRING:
			*(char **) place = json_string(value, field->key);
			break;
		case SHAPE_BOOL:
			require(value->type == jbvBool, field->key);
			*(bool *) place = value->val.boolean;
			break;
		case SHAPE_STRINGS:
			*(List **) place = json_strings(value, field->key, false);
			require(field->width == 0 || list_length(*(List **) place) == field->width, field->key);
			break;
		case SHAPE_TUPLES:
			*(List **) place = json_tuples(value, field->key, field->width, false);
			break;
		case SHAPE_PAIRS:
			*(List **) place = json_pairs(value, field->key);
			break;
	}
}

/* Fills in the rest of a message that queue_read returned, or says what is wrong with it. */
void
message_decode_extra(Message *message)
{
	static const char known_types[] = {MESSAGE_STATEMENT, MESSAGE_JOIN, MESSAGE_LEAVE, MESSAGE_ROWS,
									   MESSAGE_SEQUENCES};
	JsonbValue *value;
	Jsonb *json;
	int version;

	require(message->extra != NULL, "message_extra");
	json = json_parse(message->extra);
	value = json_field(json, "version");
	require(value != NULL && value->type == jbvNumeric, "version");
	version = DatumGetInt32(DirectFunctionCall1(numeric_int4, NumericGetDatum(value->val.numeric)));
	require(version >= 1, "version");
	if (version > MESSAGE_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("message version %d is newer than this ddl_sync knows; update the extension",
					   version),
				errhint("Install the publisher's release here and run ALTER EXTENSION ddl_sync "
						"UPDATE."));
	if (memchr(known_types, message->type, sizeof(known_types)) == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("unknown message type \"%s\"; update the extension",
					   DatumGetCString(DirectFunctionCall1(charout, CharGetDatum(message->type)))),
				errhint("Install the publisher's release here and run ALTER EXTENSION ddl_sync "
						"UPDATE."));

	for (const Field *field = fields; field < fields + lengthof(fields); field++)
	{
		if ((value = json_field(json, field->key)) != NULL)
			decode_field(field, value, (char *) message + field->offset);
	}
	require(message->publications != NIL, "publication");
	require(message->kinds != 0, "ddl_type");
	require(message->data != NULL, "message_data");
	require(message->dialect != NULL, "dialect");
	if (message->type == MESSAGE_ROWS)
	{
		require(message->rows != NULL, "rows");
		require(message->table != NIL || strcmp(message->rows, ROWS_END) == 0, "table");
	}
	if (message->type == MESSAGE_JOIN || message->type == MESSAGE_LEAVE)
	{
		json = json_parse(message->data);
		message->table = list_make2(json_string(json_field(json, "schema"), "schema"),
									json_string(json_field(json, "table_name"), "table_name"));
	}
}
