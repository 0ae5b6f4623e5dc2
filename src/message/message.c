/*
 * message.c
 *	  Turns a Message's fields into message_extra, and back.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/json.h"
#include "utils/numeric.h"

#include "compat.h"
#include "define/fingerprint.h"
#include "define/step.h"
#include "message/message.h"
#include "message/old_versions.h"
#include "objects/kinds.h"
#include "objects/names.h"
#include "objects/relations.h"
#include "sql/found_names.h"
#include "util/json.h"
#include "util/strings.h"

/* How a value is written in JSON, and what the Message holds for it. */
typedef enum Shape
{
	SHAPE_STRING,
	SHAPE_BOOL,
	SHAPE_STRINGS, /* an array of strings: a List */
	SHAPE_PAIRS,   /* an object of strings: a List of DefElems */
	SHAPE_RECORD,  /* an array of strings: a struct, by its RecordForm */
	SHAPE_RECORDS  /* an array of those: a List of such structs */
} Shape;

/* How a struct travels as a fixed number of strings. */
typedef struct RecordForm
{
	int width;
	List *(*to_strings)(const void *record);
	void *(*from_strings)(List *strings);
} RecordForm;

List *
table_name_strings(const void *record)
{
	const TableName *table = record;

	return list_make2(unconstify(char *, table->schema), unconstify(char *, table->name));
}

static void *
read_table_name(List *strings)
{
	return make_table_name(linitial(strings), lsecond(strings));
}

static List *
write_name(const void *record)
{
	return name_to_strings(record);
}

static void *
read_name(List *strings)
{
	return name_from_strings(strings);
}

static List *
write_step(const void *record)
{
	return step_to_strings(record);
}

static void *
read_step(List *strings)
{
	return step_from_strings(strings);
}

static List *
write_expectation(const void *record)
{
	const Expectation *expectation = record;

	return lappend(name_to_strings(expectation->name), expectation->definition);
}

static void *
read_expectation(List *strings)
{
	Expectation *expectation = palloc(sizeof(Expectation));

	*expectation = (Expectation){name_from_strings(strings), llast(strings)};
	return expectation;
}

static List *
write_fingerprint(const void *record)
{
	return fingerprint_to_strings(record);
}

static void *
read_fingerprint(List *strings)
{
	return fingerprint_from_strings(strings);
}

static List *
write_strings(const void *record)
{
	return unconstify(List *, (const List *) record);
}

static void *
read_strings(List *strings)
{
	return strings;
}

static List *
write_view_base(const void *record)
{
	const ViewBase *base = record;

	return list_make5(base->digest, base->encoding, base->changes, base->oid, base->transaction);
}

static void *
read_view_base(List *strings)
{
	ViewBase *base = palloc(sizeof(ViewBase));

	*base = (ViewBase){linitial(strings), lsecond(strings), lthird(strings), lfourth(strings),
					   llast(strings)};
	return base;
}

static const RecordForm view_base_form = {5, write_view_base, read_view_base};
static const RecordForm found_name_form = {FOUND_NAME_WIDTH, write_strings, read_strings};
static const RecordForm table_form = {2, table_name_strings, read_table_name};
static const RecordForm name_form = {NAME_WIDTH, write_name, read_name};
static const RecordForm fingerprint_form = {FINGERPRINT_WIDTH, write_fingerprint, read_fingerprint};
static const RecordForm step_form = {STEP_WIDTH, write_step, read_step};
static const RecordForm expectation_form = {NAME_WIDTH + 1, write_expectation, read_expectation};

/* The type of each MessageSort, and for a 'Q' the value of its key "sort". */
static const struct
{
	char type;
	const char *word;
} sorts[] = {
	[SORT_AUTHORS] = {MESSAGE_STATEMENT, "authors"},
	[SORT_STEP] = {MESSAGE_STATEMENT, "step"},
	[SORT_DEPENDENCY] = {MESSAGE_STATEMENT, "dependency"},
	[SORT_DEPARTURE] = {MESSAGE_STATEMENT, "departure"},
	[SORT_REFRESH] = {MESSAGE_STATEMENT, "refresh"},
	[SORT_JOIN] = {MESSAGE_JOIN},
	[SORT_LEAVE] = {MESSAGE_LEAVE},
	[SORT_ROWS] = {MESSAGE_ROWS},
	[SORT_SEQUENCES] = {MESSAGE_SEQUENCES},
	[SORT_CHECK] = {MESSAGE_CHECK},
};

/* Sets of sorts */
#define OF(sort) (1 << (sort))
#define OF_Q (OF(SORT_JOIN) - 1)
#define OF_A OF(SORT_JOIN)
#define OF_D OF(SORT_LEAVE)
#define OF_R OF(SORT_ROWS)
#define OF_S OF(SORT_SEQUENCES)
#define OF_C OF(SORT_CHECK)
#define OF_ANY (~0)

typedef struct Field
{
	const char *key; /* part of the format: never change one */
	size_t offset;	 /* in a Message */
	int sorts;		 /* of the messages that may have it */
	Shape shape;
	const RecordForm *form;
} Field;

#define AT(member) offsetof(Message, member)

/*
 * The keys of message_extra.  An empty field is left out, and a subscriber
 * ignores a key that it does not know.  So a release that adds a key which must
 * not be ignored raises MESSAGE_VERSION.  Messages of any earlier version may
 * still be in the WAL, so a key that a replay needs goes from here to
 * old_versions.c.
 */
static const Field fields[] = {
	{"dialect", AT(dialect), OF_ANY, SHAPE_STRING},
	{"role", AT(role), OF_ANY, SHAPE_STRING},
	{"xact", AT(xact), OF_ANY, SHAPE_STRING},
	{"manual", AT(manual), OF_ANY, SHAPE_STRINGS},
	{"relayed", AT(relayed), OF_ANY, SHAPE_BOOL},
	{"concurrent", AT(concurrent), OF_ANY, SHAPE_BOOL},
	{"witnesses", AT(witnesses), OF_ANY, SHAPE_PAIRS},
	{"gap", AT(gap), OF_C, SHAPE_STRING},
	{"since", AT(gap_since), OF_C, SHAPE_STRING},
	{"stays", AT(is_witness), OF_C, SHAPE_BOOL},
	{"operands", AT(operands), OF_Q, SHAPE_PAIRS},
	{"steps", AT(steps), OF_Q | OF_A, SHAPE_RECORDS, &step_form},
	{"dbname", AT(dbname), OF_Q, SHAPE_STRING},
	{"clock", AT(clock), OF_Q, SHAPE_STRING},
	{"settings", AT(settings), OF_Q, SHAPE_PAIRS},
	{"properties", AT(properties), OF_Q, SHAPE_PAIRS},
	{"schema", AT(schema), OF_Q, SHAPE_STRING},
	{"tables", AT(tables), OF_Q | OF_C, SHAPE_RECORDS, &table_form},
	{"tables", AT(join.rows_under), OF_A, SHAPE_RECORDS, &table_form},
	{"tables", AT(leave.leaves), OF_D, SHAPE_RECORDS, &table_form},
	{"found", AT(found), OF_Q, SHAPE_RECORDS, &found_name_form},
	{"all_tables", AT(all_tables), OF_Q, SHAPE_BOOL},
	{"harmless", AT(keeps_tablesync_valid), OF_Q, SHAPE_BOOL},
	{"removes_names", AT(removes_names), OF_Q, SHAPE_BOOL},
	{"adds_key", AT(adds_key), OF_Q, SHAPE_BOOL},
	{"values_follow", AT(values_follow), OF_Q, SHAPE_BOOL},
	{"names", AT(names), OF_Q, SHAPE_RECORDS, &name_form},
	{"unless", AT(unless), OF_Q, SHAPE_RECORD, &name_form},
	{"expect", AT(expect), OF_Q, SHAPE_RECORDS, &expectation_form},
	{"schemas", AT(schemas), OF_Q, SHAPE_RECORDS, &step_form},
	{"adopt", AT(adopt), OF_Q, SHAPE_RECORD, &expectation_form},
	{"definitions", AT(fingerprints), OF_Q | OF_C, SHAPE_RECORDS, &fingerprint_form},
	{"major", AT(major), OF_Q | OF_A | OF_C, SHAPE_STRING},
	{"copying", AT(copying), OF_Q | OF_C, SHAPE_STRINGS},
	{"touched", AT(touched), OF_Q, SHAPE_PAIRS},
	{"exact", AT(exact), OF_Q, SHAPE_BOOL},
	{"code_owners", AT(code_owners), OF_Q, SHAPE_STRINGS},
	{"side_effects", AT(side_effects), OF_Q, SHAPE_STRINGS},
	{"author", AT(author), OF_Q, SHAPE_STRING},
	{"dependency", AT(dependency.reference), OF(SORT_DEPENDENCY), SHAPE_STRING},
	{"action", AT(dependency.action), OF(SORT_DEPENDENCY), SHAPE_STRING},
	{"as_written", AT(dependency.as_written), OF(SORT_DEPENDENCY), SHAPE_BOOL},
	{"left_by", AT(departure.left_by), OF(SORT_DEPARTURE), SHAPE_STRING},
	{"action", AT(departure.action), OF(SORT_DEPARTURE), SHAPE_STRING},
	{"through", AT(through), OF_Q | OF_A, SHAPE_RECORD, &table_form},
	{"gone", AT(leave.gone), OF_D, SHAPE_BOOL},
	{"base", AT(refresh.base), OF(SORT_REFRESH), SHAPE_RECORD, &view_base_form},
	{"inherited", AT(inherited), OF_Q, SHAPE_STRING},
	{"part_of", AT(part_of), OF_Q | OF_R, SHAPE_STRING},
	{"table", AT(table), OF(SORT_REFRESH) | OF_R, SHAPE_RECORD, &table_form},
	{"root", AT(root), OF_A | OF_D | OF_R, SHAPE_RECORD, &table_form},
	{"others", AT(others), OF_ANY, SHAPE_STRINGS},
	{"rows", AT(join.tablesync), OF_A, SHAPE_STRING},
	{"rows", AT(rows.mode), OF_R, SHAPE_STRING},
	{"outdated", AT(join.outdated), OF_A, SHAPE_BOOL},
	{"unlisted", AT(join.published_via_other), OF_A, SHAPE_BOOL},
	{"unserved", AT(rows.pubs_without_ddl), OF_R, SHAPE_STRINGS},
	{"columns", AT(columns), OF_Q | OF_A | OF_D | OF_R, SHAPE_STRINGS},
	{"dropped", AT(rows.dropped), OF_R, SHAPE_STRINGS},
	{"digested", AT(rows.digested), OF_R, SHAPE_BOOL},
	{"steady", AT(rows.steady), OF_R, SHAPE_STRINGS},
	{"encoding", AT(rows.encoding), OF_R, SHAPE_STRING},
	{"by_adapter", AT(rows.by_adapter), OF_R, SHAPE_BOOL},
	{"condition", AT(rows.condition), OF_R, SHAPE_STRING},
	{"if_flat", AT(rows.if_flat), OF_R, SHAPE_BOOL},
	{"slot", AT(rows.slot), OF_R, SHAPE_STRING},
	{"among", AT(rows.among), OF_R, SHAPE_STRINGS},
	{"last", AT(rows.last), OF_R, SHAPE_BOOL},
	{"owner", AT(sequences.owner), OF_S, SHAPE_STRING},
};

/* Make a message from the current user, in PostgreSQL's dialect and under pinned settings. */
Message *
message_new(MessageSort sort, Kinds kinds)
{
	Message *message = palloc0(sizeof(Message));

	message->sort = sort;
	message->type = sorts[sort].type;
	message->kinds = kinds;
	message->search_path = GENERATED_PATH;
	message->dialect = "postgres";
	message->role = GetUserNameFromId(GetUserId(), false);
	message_renew_id(message);
	return message;
}

/*
 * Give a message a new id.  Ids start at random in each process and are then
 * counted, so that the history's index gets them in order.
 */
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

/* Return the id of the statement that a message is a part of, or else its own. */
pg_uuid_t
message_whole_id(const Message *message)
{
	if (message->part_of == NULL)
		return message->id;
	return *DatumGetUUIDP(DirectFunctionCall1(uuid_in, CStringGetDatum(message->part_of)));
}

/* Return the id of a child's share of an inherited statement.  Both nodes compute it. */
pg_uuid_t
message_id_for_child(const Message *message, const char *child)
{
	const char *key = psprintf("%s %s", message->inherited, label_key(child));
	const char *bytes = pg_server_to_any(key, (int) strlen(key), PG_UTF8);
	Datum digest = DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(bytes));

	return *(pg_uuid_t *) VARDATA(DatumGetPointer(digest));
}

/* Return the entry of Message.touched for an object.  A table comes with its columns' names. */
DefElem *
touched_entry(const char *identity, List *columns)
{
	return make_string_option(identity, quoted_list(columns, quote_identifier));
}

/* Return true if a message has DDL to run, and is not only about rows, as those of TRUNCATE are. */
bool
message_has_ddl(const Message *message)
{
	return message->type == MESSAGE_STATEMENT || message->steps != NIL;
}

void
message_set_table(Message *message, Oid relid)
{
	message->table = table_name_of(relid);
	message->target_table = relation_name(relid);
}

/*
 * Return true if the message changes a table in a way that other subscriptions,
 * which bring rows of it too, must be lined up for.
 */
bool
message_needs_turn(const Message *message)
{
	return message->type == MESSAGE_STATEMENT ||
		   (message->type == MESSAGE_CHECK && message->xact != NULL) ||
		   (message->type == MESSAGE_ROWS && strcmp(message->rows.mode, ROWS_CLEAR) == 0);
}

/* Return false for what is deleted from the queue at once: users' rows, and mere checks. */
bool
message_stays(const Message *message)
{
	return message->type != MESSAGE_ROWS && (message->type != MESSAGE_CHECK || message->is_witness);
}

/*
 * Return true if every subscriber has noted in its history a message that queue_read() has
 * returned.  Older versions have not, and under origin = none a relayed one does not arrive.
 */
bool
message_is_on_record(const Message *message, bool of_any_origin)
{
	static const char version[] = "{\"version\":" CppAsString2(MESSAGE_VERSION) ",";

	/* A quote within a string has a backslash before it, so this finds only the key. */
	return message->extra != NULL && strncmp(message->extra, version, strlen(version)) == 0 &&
		   (of_any_origin || strstr(message->extra, ",\"relayed\":true") == NULL);
}

/* Return true if the author has run the message's very text, which the publisher did not write. */
bool
message_is_as_written(const Message *message)
{
	return message->sort == SORT_AUTHORS || message->sort == SORT_REFRESH ||
		   message->dependency.as_written;
}

/* Return the role whose statement has caused a message. */
const char *
message_author(const Message *message)
{
	return message->author != NULL ? message->author : message->role;
}

static void
encode_field(StringInfo json, const Field *field, const void *value)
{
	List *tuples = NIL;
	ListCell *cell;

	appendStringInfoString(json, ",\"");
	appendStringInfoString(json, field->key);
	appendStringInfoString(json, "\":");
	switch (field->shape)
	{
		case SHAPE_STRING:
			escape_json(json, *(char *const *) value);
			break;
		case SHAPE_BOOL:
			appendStringInfoString(json, "true");
			break;
		case SHAPE_STRINGS:
			json_append_strings(json, *(List *const *) value);
			break;
		case SHAPE_PAIRS:
			json_append_pairs(json, *(List *const *) value);
			break;
		case SHAPE_RECORD:
			json_append_strings(json, field->form->to_strings(*(void *const *) value));
			break;
		case SHAPE_RECORDS:
			foreach(cell, *(List *const *) value)
				tuples = lappend(tuples, field->form->to_strings(lfirst(cell)));
			json_append_tuples(json, tuples);
			break;
	}
}

/* Write message_extra. */
char *
message_encode_extra(const Message *message)
{
	StringInfoData json;

	Assert(message->type == sorts[message->sort].type);
	initStringInfo(&json);
	appendStringInfoString(&json, "{\"version\":" CppAsString2(MESSAGE_VERSION));
	if (sorts[message->sort].word != NULL)
		appendStringInfo(&json, ",\"sort\":\"%s\"", sorts[message->sort].word);
	for (const Field *field = fields; field < fields + lengthof(fields); field++)
	{
		const void *value = (const char *) message + field->offset;
		bool is_set =
			field->shape == SHAPE_BOOL ? *(const bool *) value : *(void *const *) value != NULL;

		if (is_set && (field->sorts & OF(message->sort)))
			encode_field(&json, field, value);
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
decode_field(const Field *field, const Json *value, void *place)
{
	List *list;
	ListCell *cell;

	switch (field->shape)
	{
		case SHAPE_STRING:
			*(char **) place = json_string(value, field->key);
			break;
		case SHAPE_BOOL:
			require(value->type == JSON_TOKEN_TRUE || value->type == JSON_TOKEN_FALSE, field->key);
			*(bool *) place = value->type == JSON_TOKEN_TRUE;
			break;
		case SHAPE_STRINGS:
			*(List **) place = json_strings(value, field->key, false);
			break;
		case SHAPE_PAIRS:
			*(List **) place = json_pairs(value, field->key);
			break;
		case SHAPE_RECORD:
			list = json_strings(value, field->key, false);
			require(list_length(list) == field->form->width, field->key);
			*(void **) place = field->form->from_strings(list);
			break;
		case SHAPE_RECORDS:
			list = json_tuples(value, field->key, field->form->width, false);
			foreach(cell, list)
				lfirst(cell) = field->form->from_strings(lfirst(cell));
			*(List **) place = list;
			break;
	}
}

static void
decode_member(Message *message, const Json *member)
{
	for (const Field *field = fields; field < fields + lengthof(fields); field++)
	{
		if (field->key[0] == member->key[0] && (field->sorts & OF(message->sort)) &&
			strcmp(field->key, member->key) == 0 && member->type != JSON_TOKEN_NULL)
			decode_field(field, member, (char *) message + field->offset);
	}
}

static MessageSort
read_sort(char type, const Json *extra)
{
	const char *word =
		type == MESSAGE_STATEMENT ? json_string(json_field(extra, "sort"), "sort") : NULL;

	for (size_t i = 0; i < lengthof(sorts); i++)
	{
		if (sorts[i].type == type && (word == NULL || strcmp(word, sorts[i].word) == 0))
			return (MessageSort) i;
	}
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("unknown message type \"%s\"; update the extension",
			   word ? word : DatumGetCString(DirectFunctionCall1(charout, CharGetDatum(type)))),
		errhint("Install the publisher's release here and run ALTER EXTENSION ddl_sync UPDATE."));
}

/*
 * Fill in the rest of a message that queue_read() returned, or raise an error
 * that says what is wrong with it.
 */
void
message_decode_extra(Message *message)
{
	const Json *value;
	const Json *json;
	int version;

	require(message->extra != NULL, "message_extra");
	json = json_parse(message->extra);
	value = json_field(json, "version");
	require(value != NULL && value->type == JSON_TOKEN_NUMBER, "version");
	version = pg_strtoint32(value->text);
	require(version >= 1, "version");
	if (version > MESSAGE_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("message version %d is newer than this ddl_sync knows; update the extension",
					   version),
				errhint("Install the publisher's release here and run ALTER EXTENSION ddl_sync "
						"UPDATE."));
	message->sort = version < 3 && message->type == MESSAGE_STATEMENT
						? old_statement_sort(json)
						: read_sort(message->type, json);
	foreach_ptr(const Json, member, json->members)
		decode_member(message, member);
	if (version < 3)
		old_version_convert(message, json);
	require(message->publications != NIL, "publication");
	require(message->kinds != 0, "ddl_type");
	require(message->data != NULL, "message_data");
	require(message->dialect != NULL, "dialect");
	if (message->sort == SORT_REFRESH)
		require(message->refresh.base != NULL && message->table != NULL, "table");
	if (message->sort == SORT_DEPENDENCY)
		require(message->dependency.reference != NULL && message->dependency.action != NULL,
				"action");
	if (message->sort == SORT_DEPARTURE)
	{
		require(message->departure.left_by != NULL && message->departure.action != NULL, "action");
		require(message->target_table != NULL, "target_table");
	}
	if (message->type == MESSAGE_ROWS)
	{
		require(message->rows.mode != NULL, "rows");
		require(message->table != NULL || strcmp(message->rows.mode, ROWS_END) == 0, "table");
	}
	if (message->type == MESSAGE_JOIN || message->type == MESSAGE_LEAVE)
	{
		json = json_parse(message->data);
		message->table = make_table_name(json_string(json_field(json, "schema"), "schema"),
										 json_string(json_field(json, "table_name"), "table_name"));
	}
}
