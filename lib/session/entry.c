/* Reading one event through the public header. */
#include "session/session.h"
#include "trace/format/format.h"
#include "trace/print/json.h"

uint64_t kt_entry_time(const struct kt_entry *entry)
{
	return entry->rec->ts;
}

int kt_entry_cpu(const struct kt_entry *entry)
{
	return entry->rec->cpu;
}

int kt_entry_tid(const struct kt_entry *entry)
{
	return entry->rec->tid;
}

const char *kt_entry_comm(const struct kt_entry *entry)
{
	return kt_record_comm(entry->rec);
}

const char *kt_entry_system(const struct kt_entry *entry)
{
	return entry->rec->event->system;
}

const char *kt_entry_name(const struct kt_entry *entry)
{
	return entry->rec->event->name;
}

const char *kt_entry_field(const struct kt_entry *entry, size_t index)
{
	kt_vec_for_each(&entry->rec->event->fields, field)
		if (!(*field)->is_common && !index--)
			return (*field)->name;
	return NULL;
}

static bool value_of(const struct kt_entry *entry, const char *name, struct kt_value *value)
{
	const struct kt_field *field = kt_event_field(entry->rec->event, name);

	return field && kt_field_value(kt_field_shown(entry->rec->event, field), entry->rec, value);
}

int kt_entry_int(const struct kt_entry *entry, const char *field, int64_t *value)
{
	struct kt_value found;

	if (!value_of(entry, field, &found))
		return -ENOENT;
	if (found.type != KT_TYPE_INT)
		return -EINVAL;
	*value = (s64)found.number;
	return 0;
}

const char *kt_entry_string(const struct kt_entry *entry, const char *field)
{
	struct kt_value found;

	if (!value_of(entry, field, &found) || found.type != KT_TYPE_STRING || found.faulted)
		return NULL;
	return found.len ? kt_arena_dup(entry->strings, found.bytes, found.len) : "";
}

const char *kt_entry_json(const struct kt_entry *entry)
{
	KT_AUTO_BUF struct kt_buf line = { 0 };

	kt_record_json(entry->rec, &line);
	return line.failed ? NULL : kt_arena_strdup(entry->strings, kt_buf_str(&line));
}
