#include "trace/trace.h"

#include <stdio.h>

struct attachment {
	void (*destroy)(void *state);
	void *state;
};

int kt_trace_init(struct kt_trace *trace)
{
	*trace = (struct kt_trace){
		.procs = kt_procs_new(),
		.page_size = 4096,
		.notes = KT_MAP(struct kt_note),
		.attachments = KT_MAP(struct attachment),
	};
	kt_schema_init(&trace->schema);
	return trace->procs ? 0 : -ENOMEM;
}

void kt_trace_fini(struct kt_trace *trace)
{
	kt_map_for_each(&trace->attachments, struct attachment, attachment)
		attachment->destroy(attachment->state);
	kt_map_fini(&trace->attachments);
	kt_map_for_each(&trace->notes, struct kt_note, note)
		kt_buf_fini(&note->data);
	kt_map_fini(&trace->notes);
	kt_procs_free(trace->procs);
	trace->procs = NULL;
	kt_schema_fini(&trace->schema);
}

static struct kt_note *load(struct kt_trace *trace, const char *name)
{
	struct kt_buf data = { 0 };
	struct kt_note *note = NULL;

	if (trace->load_note && !trace->load_note(trace, name, &data) && !data.failed)
		note = kt_map_put_str(&trace->notes, name);
	if (note)
		*note = (struct kt_note){ .data = data, .dirty = true };
	else
		kt_buf_fini(&data);
	return note;
}

const char *kt_trace_note(struct kt_trace *trace, const char *name, size_t *len)
{
	struct kt_note *note = kt_map_get_str(&trace->notes, name);

	if (!note)
		note = load(trace, name);
	if (len)
		*len = note ? note->data.len : 0;
	return note ? kt_buf_str(&note->data) : NULL;
}

s64 kt_trace_note_int(struct kt_trace *trace, const char *name, s64 missing)
{
	const char *text = kt_trace_note(trace, name, NULL);

	return text ? strtoll(text, NULL, 10) : missing;
}

int kt_trace_set_note(struct kt_trace *trace, const char *name, const void *data, size_t len)
{
	struct kt_note *note = kt_map_put_str(&trace->notes, name);

	if (!note)
		return -ENOMEM;
	note->data.len = 0;
	note->dirty = true;
	kt_buf_add(&note->data, data, len);
	return note->data.failed ? -ENOMEM : 0;
}

int kt_trace_set_note_int(struct kt_trace *trace, const char *name, s64 value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, value);
	return kt_trace_set_note(trace, name, text, strlen(text));
}

void kt_trace_drop_note(struct kt_trace *trace, const char *name)
{
	struct kt_note *note = kt_map_get_str(&trace->notes, name);

	if (note)
		kt_buf_fini(&note->data);
	kt_map_del(&trace->notes, note);
}

const char *kt_trace_host(struct kt_trace *trace)
{
	const char *uname = kt_trace_note(trace, KT_NOTE_UNAME, NULL);
	const char *name = uname ? strchr(uname, ' ') : NULL;

	if (name && !kt_trace_note(trace, KT_NOTE_HOST, NULL))
		kt_trace_set_note(trace, KT_NOTE_HOST, name + 1, strcspn(name + 1, " "));
	return kt_trace_note(trace, KT_NOTE_HOST, NULL);
}

const char *kt_trace_cgroup(struct kt_trace *trace, u64 id)
{
	char name[32];

	snprintf(name, sizeof(name), KT_NOTE_CGROUP "%" PRIu64, id);
	return kt_trace_note(trace, name, NULL);
}

int kt_trace_save_doubts(struct kt_trace *trace)
{
	KT_AUTO_BUF struct kt_buf packed = { 0 };
	size_t saved;

	if (!trace->log.doubts)
		return 0;
	kt_doubts_pack(trace->log.doubts, &packed);
	kt_trace_note(trace, KT_NOTE_DOUBTS, &saved);
	if (packed.failed)
		return -ENOMEM;
	/* The list only grows. */
	return packed.len == saved ?
		       0 :
		       kt_trace_set_note(trace, KT_NOTE_DOUBTS, packed.data, packed.len);
}

void kt_trace_recall_doubts(struct kt_trace *trace)
{
	size_t len;
	const char *packed = kt_trace_note(trace, KT_NOTE_DOUBTS, &len);

	kt_doubts_unpack(&trace->log, packed, len);
	/* The one doubt that 0.1.0 saved. */
	if (kt_trace_note(trace, "loose-uprobes", NULL))
		kt_doubt(
			&trace->log, "missed-probes",
			"the recording's kernel may have dropped uprobes in the tasks of the target's children");
}

int kt_trace_attach(struct kt_trace *trace, void (*destroy)(void *state), void *state)
{
	struct attachment *slot = kt_map_put_int(&trace->attachments, (uintptr_t)destroy);

	if (!slot) {
		destroy(state);
		return -ENOMEM;
	}
	if (slot->destroy)
		destroy(slot->state);
	*slot = (struct attachment){ destroy, state };
	return 0;
}

void *kt_trace_attached(const struct kt_trace *trace, void (*destroy)(void *state))
{
	const struct attachment *slot = kt_map_get_int(&trace->attachments, (uintptr_t)destroy);

	return slot ? slot->state : NULL;
}

void kt_trace_detach(struct kt_trace *trace, void (*destroy)(void *state))
{
	struct attachment *attachment = kt_map_get_int(&trace->attachments, (uintptr_t)destroy);

	if (attachment)
		destroy(attachment->state);
	kt_map_del(&trace->attachments, attachment);
}
