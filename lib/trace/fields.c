#include "trace/fields.h"

#include <ctype.h>

#include "trace/dat/layout.h"
#include "trace/dat/names.h"
#include "trace/format/format.h"
#include "trace/stack/symbolize.h"
#include "trace/text/text.h"

typedef char comm_t[KT_COMM_MAX];

static void free_names(void *names)
{
	kt_map_fini(names);
	free(names);
}

/* From tid to comm_t; NULL if memory runs out. */
static const struct kt_map *saved_names(struct kt_trace *trace)
{
	struct kt_map *names = kt_trace_attached(trace, free_names);
	struct kt_saved_name saved;
	const char *text;

	if (names)
		return names;
	names = malloc(sizeof(*names));
	if (!names)
		return NULL;
	*names = KT_MAP(comm_t);
	text = kt_trace_note(trace, KT_NOTE_CMDLINES, NULL);
	while (text && kt_next_saved_name(&text, &saved)) {
		char *name = kt_map_put_int(names, (u32)saved.tid);

		if (name)
			*(char *)mempcpy(name, saved.name, kt_min(saved.len, KT_COMM_MAX - 1)) =
				'\0';
	}
	return kt_trace_attach(trace, free_names, names) ? NULL : names;
}

const char *kt_record_shown_comm(const struct kt_record *rec)
{
	const struct kt_map *names;
	const char *name = NULL;

	if (rec->tid <= 0 || rec->trace->live)
		return kt_record_comm(rec);
	if (kt_event_is_text(rec->event)) {
		kt_text_rely_on_name(rec);
		name = kt_text_line(rec)->comm;
	} else if ((names = saved_names(rec->trace))) {
		name = kt_map_get_int(names, (u32)rec->tid);
	}
	return name && *name ? name : kt_record_comm(rec);
}

enum context {
	COMM,
	CPU,
	TID,
	TGID,
	FLAGS,
	PREEMPT,
	TIMESTAMP,
	CGROUP,
	CONTAINER,
};

static bool read_context(const struct kt_field *field, const struct kt_record *rec,
			 struct kt_value *value)
{
	const struct kt_cgroup *cgroup;

	value->type = field->type;
	switch ((enum context)field->offset) {
	case COMM:
		value->bytes = kt_record_shown_comm(rec);
		value->len = strlen(value->bytes);
		break;
	case CGROUP:
	case CONTAINER:
		cgroup = kt_procs_cgroup(rec->trace->procs, rec->tid);
		value->bytes = field->offset == CGROUP ? cgroup->path : cgroup->container;
		value->len = strlen(value->bytes);
		break;
	case CPU:
		value->number = (u64)rec->cpu;
		break;
	case TID:
		value->number = (u64)rec->tid;
		break;
	case TGID:
		value->number = (u64)kt_record_tgid(rec);
		break;
	case FLAGS:
		value->number = rec->flags;
		break;
	case PREEMPT:
		value->number = rec->preempt;
		break;
	case TIMESTAMP:
		value->number = rec->ts;
		break;
	}
	return true;
}

#define CONTEXT(label, what)                                                               \
	{                                                                                  \
		.name = (label), .c_type = "", .place = KT_PLACE_READER, .offset = (what), \
		.type = (what) == COMM || (what) >= CGROUP ? KT_TYPE_STRING : KT_TYPE_INT, \
		.size = 4, .is_signed = (what) != TIMESTAMP, .is_common = true,            \
		.read = read_context                                                       \
	}

static const struct kt_field context_fields[] = {
	CONTEXT("COMM", COMM),
	CONTEXT("comm", COMM),
	CONTEXT("common_comm", COMM),
	CONTEXT("CPU", CPU),
	CONTEXT("cpu", CPU),
	CONTEXT("common_cpu", CPU),
	CONTEXT("tid", TID),
	CONTEXT("common_pid", TID),
	CONTEXT("tgid", TGID),
	CONTEXT("common_tgid", TGID),
	CONTEXT("common_flags", FLAGS),
	CONTEXT("common_preempt_count", PREEMPT),
	CONTEXT("common_timestamp", TIMESTAMP),
	CONTEXT("cgroup", CGROUP),
	CONTEXT("common_cgroup", CGROUP),
	CONTEXT("container", CONTAINER),
	CONTEXT("common_container", CONTAINER),
};

bool kt_mentions_cgroup(const char *text)
{
	return text && (strstr(text, "cgroup") || strstr(text, "container"));
}

static bool names_code(const char *field)
{
	static const char *const names[] = {
		"ip",	    "parent_ip",  "call_site",	  "func",	    "function", "caller",
		"location", "__probe_ip", "__probe_func", "__probe_ret_ip", "callsite", "callback",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (kt_streq(field, names[i]))
			return true;
	return false;
}

int kt_ref_bind(struct kt_ref *ref, const struct kt_event *event, const char *name,
		struct kt_arena *arena)
{
	*ref = (struct kt_ref){ .field = kt_field_shown(event, kt_event_field(event, name)) };
	for (size_t i = 0; !ref->field && i < ARRAY_SIZE(context_fields); i++) {
		if (!kt_streq(name, context_fields[i].name))
			continue;
		ref->field = &context_fields[i];
		return 0;
	}
	if (!ref->field && kt_event_is_text(event)) {
		struct kt_field *field = kt_arena_new(arena, struct kt_field);

		if (!field)
			return -ENOMEM;
		kt_text_field_init(field, name);
		ref->field = field;
		ref->is_guess = true;
	}
	if (!ref->field)
		return 0;
	ref->words = kt_words_of(event->name, name, strlen(name));
	ref->is_symbol =
		names_code(name) && (kt_event_is_text(event) || ref->field->type == KT_TYPE_INT);
	return 0;
}

kt_number kt_ref_number(const struct kt_ref *ref, const struct kt_record *rec,
			const struct kt_value *value)
{
	bool is_signed =
		value->bytes ? kt_text_is_negative(rec->event, value) : ref->field->is_signed;

	return is_signed ? (kt_number)(s64)value->number : (kt_number)value->number;
}

bool kt_ref_item(const struct kt_ref *ref, const struct kt_value *array, size_t index,
		 kt_number *item)
{
	const struct kt_field *field = ref->field;
	u64 number;

	if (array->type != KT_TYPE_ARRAY)
		return false;
	if (field->place == KT_PLACE_READER) {
		if (!kt_text_item(array, index, &number))
			return false;
	} else if (field->item_size && index < array->len / field->item_size) {
		number = kt_value_item(field, array, index);
	} else {
		return false;
	}
	*item = field->is_signed ? (kt_number)(s64)number : (kt_number)number;
	return true;
}

bool kt_ref_text(const struct kt_ref *ref, const struct kt_record *rec, struct kt_value *value,
		 char scratch[KT_WORD_MAX])
{
	const char *text = NULL, *offset;

	if (value->type == KT_TYPE_STRING) {
		offset = ref->is_symbol ? memmem(value->bytes, value->len, "+0x", 3) : NULL;
		if (ref->is_symbol && !offset) /* as trace-cmd's plugins write it */
			offset = memmem(value->bytes, value->len, "/0x", 3);
		if (offset)
			value->len = (size_t)(offset - value->bytes);
		if (value->len && value->bytes[value->len - 1] == '\n')
			value->len--;
		return true;
	}
	if (value->type != KT_TYPE_INT)
		return false;
	if (ref->words && value->len && !isdigit((u8)*value->bytes)) {
		value->type = KT_TYPE_STRING;
		return true;
	}
	if (ref->words)
		text = kt_words_text(ref->words, value->number, scratch);
	else if (ref->is_symbol && !value->bytes)
		text = kt_symbolize_kernel(rec->trace, value->number, false).name;
	if (text)
		*value = (struct kt_value){ KT_TYPE_STRING, 0, text, strlen(text) };
	return text;
}

void kt_event_label(const struct kt_event *event, struct kt_buf *out)
{
	if (*event->system) {
		kt_buf_puts(out, event->system);
		kt_buf_putc(out, ':');
	}
	kt_buf_puts(out, event->name);
}
