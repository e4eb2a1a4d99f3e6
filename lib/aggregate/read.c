#include "aggregate/read.h"

#include "trace/decode/syscall/stream.h"
#include "trace/stack/symbolize.h"
#include "trace/text/text.h"

int kt_hist_bind(struct kt_hist *hist, const struct kt_hist_field *field,
		 const struct kt_event *event, struct kt_arena *arena, struct kt_hist_ref *ref)
{
	const char *name = field->name ?: "", *index = strchr(name, '[');
	bool shown = field->style == KT_KEY_SHOWN;
	const struct kt_field *found;

	if (index && !(name = kt_arena_dup(arena, name, (size_t)(index - name))))
		return -ENOMEM;
	*ref = (struct kt_hist_ref){
		.what = field->what,
		.field = (struct kt_hist_field *)field,
		.item = index ? (u16)strtoul(index + 1, NULL, 10) : -1,
		.is_own = !kt_starts_with(name, "common_") && kt_event_field(event, name),
	};
	if (ref->what == KT_HIST_LOOKUP || (!hist->plan && ref->is_own))
		ref->what = KT_HIST_FIELD;
	if (hist->spec.pid_is_thread && ref->what == KT_HIST_PID && kt_streq(name, "pid"))
		ref->what = KT_HIST_TID;
	if (shown && ref->what == KT_HIST_COMM) {
		ref->what = KT_HIST_FIELD;
		name = "COMM";
	}
	if (ref->what != KT_HIST_FIELD)
		return 0;
	if (kt_ref_bind(&ref->ref, event, name, arena))
		return -ENOMEM;
	found = ref->ref.field;
	if (!shown) {
		ref->ref.words = NULL;
		ref->ref.is_symbol = false;
	}
	ref->is_call = field->style == KT_KEY_SYSCALL && kt_streq(name, "id") &&
		       kt_streq(kt_event_system(event), "raw_syscalls");
	ref->field->of_return |= ref->is_call && kt_streq(event->name, "sys_exit");
	ref->is_number = found && found->place == KT_PLACE_FIXED && found->type == KT_TYPE_INT &&
			 !index && !ref->is_call && !ref->ref.words && !ref->ref.is_symbol;
	ref->field->is_address |= ref->is_number && found->is_pointer;
	return 0;
}

/* Most records have the text of the one before. */
static int get_text(struct kt_hist *hist, struct kt_hist_ref *ref, const char *text, size_t len,
		    u64 *key)
{
	u64 rows = hist->spec.max_rows;

	if (ref->last && len == ref->last_len && !memcmp(text, ref->last, len)) {
		*key = (uintptr_t)ref->last;
		return KT_GOT_TEXT;
	}
	if ((rows ? hist->texts.len > rows * KT_HIST_KEYS :
		    hist->texts.bytes > KT_HIST_MAX_BYTES) &&
	    !kt_map_get(&hist->texts, text, len))
		return -ENOSPC;
	*key = kt_hist_intern(hist, text, len);
	ref->last = (const char *)(uintptr_t)*key; /* NOLINT(performance-no-int-to-ptr) */
	ref->last_len = len;
	return *key ? KT_GOT_TEXT : -ENOMEM;
}

static void put_stack(struct kt_buf *text, const struct kt_record *rec)
{
	for (u32 i = 0; i < kt_min(rec->stack->nr_kernel, KT_HIST_FRAMES); i++) {
		struct kt_symbol symbol = kt_symbolize_kernel(rec->trace, rec->stack->kernel[i], i);

		kt_symbol_print(text, &symbol, rec->stack->kernel[i]);
		kt_buf_putc(text, '\n');
	}
}

static void put_callers(struct kt_buf *text, const struct kt_record *rec)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	size_t count =
		kt_stack_frames(rec->trace, rec->tid, rec->stack, frames, ARRAY_SIZE(frames));

	for (size_t i = 0; i < count; i++) {
		kt_buf_puts(text, frames[i]->function);
		kt_buf_putc(text, '\n');
	}
}

/* A text that has to be put together. */
static KT_ASIDE int compose(struct kt_hist *hist, struct kt_hist_ref *ref,
			    const struct kt_record *rec, u64 *key)
{
	struct kt_buf *text = &hist->text;

	text->len = 0;
	if (ref->what == KT_HIST_LABEL)
		kt_event_label(rec->event, text);
	else if (ref->what == KT_HIST_EVENT)
		kt_buf_puts(text, rec->event->name);
	else if (rec->stack)
		(ref->what == KT_HIST_STACK ? put_stack : put_callers)(text, rec);
	else if (!hist->plan)
		return -ENOENT;
	return text->failed ? -ENOMEM : get_text(hist, ref, kt_buf_str(text), text->len, key);
}

static int get_field(struct kt_hist *hist, struct kt_hist_ref *ref, const struct kt_record *rec,
		     u64 *out)
{
	bool shown = ref->field->style == KT_KEY_SHOWN;
	const struct kt_syscall_step *step;
	char scratch[KT_WORD_MAX];
	struct kt_value value;
	kt_number number;

	if (!kt_field_value(ref->ref.field, rec, &value))
		return -ENOENT;
	if (ref->item >= 0) {
		if (!kt_ref_item(&ref->ref, &value, (size_t)ref->item, &number))
			return -ENOENT;
	} else if (shown ? kt_ref_text(&ref->ref, rec, &value, scratch) :
			   value.type == KT_TYPE_STRING) {
		ref->field->is_string = true;
		if (shown && value.faulted)
			return get_text(hist, ref, "(fault)", strlen("(fault)"), out);
		return get_text(hist, ref, value.bytes, strnlen(value.bytes, value.len), out);
	} else if (value.type == KT_TYPE_INT) {
		number = kt_ref_number(&ref->ref, rec, &value);
	} else {
		return -ENOENT;
	}
	if (ref->is_call && number >= 0 && (step = kt_syscall_step_of(rec)))
		number = step->compat ? KT_COMPAT_NR + (u32)step->nr : step->nr;
	ref->field->is_address |= ref->ref.field->is_pointer || ref->ref.is_symbol;
	*out = (u64)number;
	return number < 0 ? KT_GOT_NEGATIVE : KT_GOT_NUMBER;
}

int kt_hist_get_any(struct kt_hist *hist, struct kt_hist_ref *ref, const struct kt_record *rec,
		    u64 *out)
{
	const char *comm;

	switch (ref->what) {
	case KT_HIST_FIELD:
		return get_field(hist, ref, rec, out);
	case KT_HIST_COMM:
		kt_text_rely_on_name(rec);
		comm = kt_record_comm(rec);
		return get_text(hist, ref, comm, strlen(comm), out);
	case KT_HIST_TID:
	case KT_HIST_PID:
		*out = (u64)(ref->what == KT_HIST_TID ? rec->tid : kt_record_tgid(rec));
		return (s64)*out < 0 ? KT_GOT_NEGATIVE : KT_GOT_NUMBER;
	case KT_HIST_CPU:
		*out = (u64)rec->cpu;
		return rec->cpu < 0 ? KT_GOT_NEGATIVE : KT_GOT_NUMBER;
	case KT_HIST_ELAPSED:
		return KT_GOT_NUMBER;
	case KT_HIST_EVENT:
	case KT_HIST_LABEL:
		*out = (uintptr_t)ref->last;
		return ref->last ? KT_GOT_TEXT : compose(hist, ref, rec, out);
	default:
		return compose(hist, ref, rec, out);
	}
}
