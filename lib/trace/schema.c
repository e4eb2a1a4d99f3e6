/*
 * Reads the field list of a format file. libtraceevent also parses the print format, which takes
 * far longer and is needed only to print; tests/unit/schema.c checks that the two agree.
 */
#include "trace/schema.h"

#include <ctype.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/suggest.h"
#include "trace/process/procs.h"

#define MAX_EVENT_ID 65535
#define MAX_FIELDS 1024
#define MAX_RECORD (1 << 24)

static atomic_uint next_serial;

void kt_schema_init(struct kt_schema *schema)
{
	*schema = (struct kt_schema){ .long_size = sizeof(long) };
}

void kt_schema_fini(struct kt_schema *schema)
{
	kt_vec_for_each(&schema->events, event)
		if ((*event)->owner == schema)
			kt_vec_fini(&(*event)->fields);
	kt_vec_fini(&schema->events);
	kt_vec_fini(&schema->by_id);
	kt_arena_fini(&schema->arena);
}

struct kt_event *kt_schema_add(struct kt_schema *schema, const char *system, const char *name)
{
	struct kt_event *event = kt_arena_new(&schema->arena, struct kt_event);

	if (!event)
		return NULL;
	event->system = kt_arena_strdup(&schema->arena, system);
	event->name = kt_arena_strdup(&schema->arena, name);
	if (!event->system || !event->name || kt_vec_push(&schema->events, event))
		return NULL;
	event->serial = atomic_fetch_add(&next_serial, 1);
	event->id = -1;
	event->owner = schema;
	event->hidden =
		kt_streq(system, "ktrace") && (kt_streq(name, "task") || kt_streq(name, "fd"));
	event->feeds_procs = kt_procs_learns_from(event);
	return event;
}

struct kt_field *kt_schema_add_field(struct kt_schema *schema, struct kt_event *event,
				     const char *name)
{
	struct kt_field *field = kt_arena_new(&schema->arena, struct kt_field);

	if (!field)
		return NULL;
	field->name = kt_arena_strdup(&schema->arena, name);
	field->c_type = "";
	field->swap = schema->swap;
	field->is_common = kt_starts_with(name, "common_");
	return !field->name || kt_vec_push(&event->fields, field) ? NULL : field;
}

/* The number after @key in @text, or -1. */
static long number_after(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? strtol(at + strlen(key), NULL, 10) : -1;
}

static bool is_word_char(char c)
{
	return isalnum((u8)c) || c == '_';
}

static u8 size_of_type(const struct kt_schema *schema, const char *type)
{
	if (strchr(type, '*'))
		return schema->long_size;
	if (strstr(type, "64") || strstr(type, "long long"))
		return 8;
	if (strstr(type, "long"))
		return schema->long_size;
	if (strstr(type, "16") || strstr(type, "short"))
		return 2;
	if (strchr(type, '8') || strstr(type, "char"))
		return 1;
	return strstr(type, "32") || strstr(type, "int") ? 4 : 1;
}

static bool is_int_size(u32 size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* @base is the type without @bound, which is "[16]", "[]" or "". */
static void classify(const struct kt_schema *schema, struct kt_field *field, const char *base,
		     const char *bound)
{
	long count = *bound ? strtol(bound + 1, NULL, 0) : 0;
	bool text = strstr(base, "char") && !strchr(base, '*') && !strstr(base, "unsigned");

	if (kt_starts_with(base, "__data_loc"))
		field->place = KT_PLACE_DATA_LOC;
	else if (kt_starts_with(base, "__rel_loc"))
		field->place = KT_PLACE_REL_LOC;
	else if (!field->size)
		field->place = KT_PLACE_TAIL;
	if (field->place == KT_PLACE_FIXED && !*bound && is_int_size(field->size)) {
		field->type = KT_TYPE_INT;
		field->is_pointer = strchr(base, '*');
		return;
	}
	field->type = text ? KT_TYPE_STRING : KT_TYPE_ARRAY;
	if (field->place == KT_PLACE_FIXED && count > 0 && is_int_size(field->size / count))
		field->item_size = field->size / count;
	else
		field->item_size = size_of_type(schema, base);
}

/* @line is "TYPE NAME[BOUND];\toffset:N;\tsize:N;\tsigned:N;". */
static int parse_field(struct kt_schema *schema, struct kt_event *event, char *line)
{
	long offset = number_after(line, "offset:"), size = number_after(line, "\tsize:");
	bool is_signed = number_after(line, "signed:") > 0;
	char *end = strchr(line, ';'), *name;
	const char *bound = "";
	struct kt_field *field;

	if (!end || offset < 0 || offset > MAX_RECORD || size < 0 || size > MAX_RECORD ||
	    event->fields.len >= MAX_FIELDS)
		return -EBADMSG;
	*end = '\0';
	if (end > line && end[-1] == ']' && strrchr(line, '[')) {
		end = strrchr(line, '[');
		bound = kt_arena_strdup(&schema->arena, end);
		*end = '\0';
	}
	for (name = end; name > line && is_word_char(name[-1]);)
		name--;
	field = bound ? kt_schema_add_field(schema, event, name) : NULL;
	if (!field)
		return -ENOMEM;
	while (name > line && name[-1] == ' ')
		name--;
	*name = '\0';
	line += strspn(line, " ");
	field->offset = (u32)offset;
	field->size = (u32)size;
	field->is_signed = is_signed;
	classify(schema, field, line, bound);
	/* The format claims eight frames, but the record has as many as the stack. */
	if (field->type == KT_TYPE_ARRAY && kt_event_is(event, "ftrace", "kernel_stack"))
		field->place = KT_PLACE_TAIL;
	line = kt_arena_printf(&schema->arena, "%s%s", line, bound);
	if (!line)
		return -ENOMEM;
	field->c_type = line;
	return 0;
}

static int parse_fields(struct kt_schema *schema, struct kt_event *event, char *rest)
{
	for (char *line; (line = kt_next_line(&rest)) && !kt_starts_with(line, "print fmt:");) {
		int rc = 0;

		line += strspn(line, " \t");
		if (kt_starts_with(line, "field") && strchr(line, ':'))
			rc = parse_field(schema, event, strchr(line, ':') + 1);
		if (rc)
			return rc;
	}
	return 0;
}

int kt_schema_parse(struct kt_schema *schema, const char *system, const char *format, size_t len,
		    struct kt_event **result, struct kt_err *err)
{
	KT_AUTO_FREE char *copy = strndup(format, len);
	char *rest = copy, *name = kt_next_line(&rest), *id_line = kt_next_line(&rest);
	long id = id_line ? number_after(id_line, "ID:") : -1;
	struct kt_event *event;
	int rc;

	if (!copy)
		return kt_nomem(err);
	if (!name || !kt_starts_with(name, "name: ") || id < 0 || id > MAX_EVENT_ID)
		return kt_fail(err, -EBADMSG, "a format of the '%s' events has no name or ID",
			       system);
	event = kt_schema_add(schema, system, name + strlen("name: "));
	if (!event || kt_vec_extend(&schema->by_id, (size_t)id + 1))
		return kt_nomem(err);
	event->format = kt_arena_dup(&schema->arena, format, len);
	event->format_len = len;
	event->id = (int)id;
	rc = event->format ? parse_fields(schema, event, rest) : -ENOMEM;
	if (rc) {
		kt_vec_fini(&event->fields);
		schema->events.len--;
		return rc == -ENOMEM ? kt_nomem(err) :
				       kt_fail(err, rc, "the format of %s:%s has a damaged field",
					       system, event->name);
	}
	schema->by_id.items[id] = event;
	if (result)
		*result = event;
	return 0;
}

/* Gives a made-up event the highest id that is free, in its format too. */
static int renumber(struct kt_schema *schema, struct kt_event *event)
{
	const char *line = strstr(event->format, "\nID: "), *format;
	int id = UINT16_MAX;

	while (id && kt_schema_by_id(schema, (u32)id))
		id--;
	format = kt_arena_printf(&schema->arena, "%.*s\nID: %d%s", (int)(line - event->format),
				 event->format, id, strchr(line + 1, '\n'));
	if (!format || kt_vec_extend(&schema->by_id, (size_t)id + 1))
		return -ENOMEM;
	event->id = id;
	event->format = format;
	event->format_len = strlen(format);
	schema->by_id.items[id] = event;
	return 0;
}

int kt_schema_borrow(struct kt_schema *schema, const struct kt_event *event)
{
	struct kt_event *holder = (struct kt_event *)kt_schema_by_id(schema, (u32)event->id);
	struct kt_event *added = (struct kt_event *)event;

	if (holder == added)
		return 0;
	if (holder && (holder->first_id || added->first_id) &&
	    renumber(schema, added->first_id ? added : holder))
		return -ENOMEM;
	if (kt_vec_extend(&schema->by_id, (size_t)added->id + 1))
		return -ENOMEM;
	schema->by_id.items[added->id] = added;
	return kt_vec_push(&schema->events, added);
}

bool kt_event_is(const struct kt_event *event, const char *system, const char *name)
{
	return kt_streq(event->name, name) &&
	       (!system || !*event->system || kt_streq(event->system, system));
}

const struct kt_event *kt_schema_find(const struct kt_schema *schema, const char *system,
				      const char *name)
{
	kt_vec_for_each(&schema->events, event)
		if (kt_event_is(*event, system, name))
			return *event;
	return NULL;
}

const struct kt_field *kt_event_field(const struct kt_event *event, const char *name)
{
	kt_vec_for_each(&event->fields, field)
		if (kt_streq((*field)->name, name))
			return *field;
	return NULL;
}

int kt_event_no_field(const struct kt_event *event, const char *name, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = name };
	size_t listed = 0;

	kt_err_set(err, true, "%s%s%s has no field '%s'", event->system, *event->system ? ":" : "",
		   event->name, name);
	kt_vec_for_each(&event->fields, field)
		kt_suggest_offer(&near, (*field)->name);
	kt_err_append(err, kt_suggest_append(&near, err) ? " Its fields:" : "; its fields:");
	kt_vec_for_each(&event->fields, field)
		if (!(*field)->is_common)
			kt_err_append(err, "%s %s", listed++ ? "," : "", (*field)->name);
	if (!listed)
		kt_err_append(err, " only the common ones, such as common_pid");
	return -EINVAL;
}
