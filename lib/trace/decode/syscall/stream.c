#include "trace/decode/syscall/stream.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/units.h"
#include "trace/decode/syscall/layout.h"
#include "trace/decode/syscall/memory.h"
#include "trace/decode/syscall/strings.h"
#include "trace/lookahead.h"
#include "trace/own.h"

/* How long an entry waits for its strings. They come at once unless the task is preempted. */
#define HORIZON_NS NSEC_PER_SEC

/* x86 rewrites the number of a successful exec to that of execve in the new program's ABI. */
#define I386_EXECVE 11
#define I386_EXECVEAT 358

/* The tasks that were 32-bit when a live decoder first saw them, as " TID TID ". */
#define COMPAT_NOTE "syscalls.compat"

#define DATA_NOTE "syscalls.data_bytes"

struct thread {
	struct kt_syscall_step step; /* first: see kt_syscall_next_pending() */
	struct kt_call_strings strings;
	struct kt_syscall_memory memory;
	bool in_call;
	bool blank;	  /* the step has no strings, and its call takes none */
	u64 losses;	  /* the decoder's count when the call began */
	u8 reported;	  /* the families that have reported the last step */
	bool is_32_bit;	  /* its program is */
	bool compat_hint; /* a probe says that its next call is */
	s64 hinted_nr;	  /* if it has this number, as a filter may drop it; -1 for any */
	char name[32];
};

struct decoder {
	struct kt_source source;
	struct kt_lookahead ahead;
	enum kt_syscall_abi abi;
	bool has_strings, has_probes, has_argv;
	bool has_memory;
	u32 data_limit;
	KT_VEC(struct kt_syscall_layout) layouts; /* by event serial */
	struct kt_map threads;
	struct thread *last; /* most records are of the same task as the one before */
	const struct kt_syscall_step *step;
	struct decoder **attached;
	kt_event_test *wanted;
	void *wanted_ctx;
	u64 losses, nr_compat;
	bool takes_text[KT_SYSCALL_LIMIT]; /* by a call's index */
	u64 nr_cut[KT_SYSCALL_LIMIT], nr_missing[KT_SYSCALL_LIMIT];
};

/* Valid until the next call. NULL if memory runs out. */
static inline const struct kt_syscall_layout *layout_of(struct decoder *dec,
							const struct kt_event *event)
{
	struct kt_syscall_layout *layout;

	if (unlikely(event->serial >= dec->layouts.len) &&
	    kt_vec_extend(&dec->layouts, (size_t)event->serial + 1))
		return NULL;
	layout = &dec->layouts.items[event->serial];
	if (unlikely(layout->nr_fields != event->fields.len + 1))
		kt_syscall_lay_out(layout, event);
	return layout;
}

static struct thread *find_thread(struct decoder *dec, int tid)
{
	if (dec->last && dec->last->step.tid == tid)
		return dec->last;
	return kt_map_get_int(&dec->threads, (u64)tid);
}

static struct thread *add_thread(struct decoder *dec, int tid)
{
	struct thread *thread = kt_map_put_int(&dec->threads, (u64)tid);

	if (thread) {
		thread->step.tid = tid;
		thread->step.abi = dec->abi;
	}
	return thread;
}

static void release_thread(struct thread *thread)
{
	kt_call_strings_fini(&thread->strings);
	kt_syscall_memory_fini(&thread->memory);
}

static void drop_thread(struct decoder *dec, struct thread *thread)
{
	if (!thread)
		return;
	if (dec->last == thread)
		dec->last = NULL;
	release_thread(thread);
	kt_map_del(&dec->threads, thread);
}

bool kt_syscall_runs_32_bit(int tid)
{
	KT_AUTO_CLOSE int fd = -1;
	u8 ident[EI_NIDENT];
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, ident, sizeof(ident)) == sizeof(ident) &&
	       !memcmp(ident, ELFMAG, SELFMAG) && ident[EI_CLASS] == ELFCLASS32;
}

/* For a task that was running before the trace began. The answer is kept for a recording. */
static KT_ASIDE bool was_32_bit(struct kt_trace *trace, int tid)
{
	const char *known = kt_trace_note(trace, COMPAT_NOTE, NULL);
	KT_AUTO_BUF struct kt_buf note = { 0 };
	char word[16];

	snprintf(word, sizeof(word), " %d ", tid);
	if (!trace->live)
		return known && strstr(known, word);
	if (sizeof(long) == 4 || !kt_syscall_runs_32_bit(tid))
		return false;
	kt_buf_printf(&note, "%s%d ", known ?: " ", tid);
	if (!note.failed)
		kt_trace_set_note(trace, COMPAT_NOTE, note.data, note.len);
	return true;
}

/* The command is still ktrace's own program at first, whatever it runs by the time we look. */
static bool starts_with_exec(struct decoder *dec, const struct kt_record *rec)
{
	const struct kt_syscall_layout *layout = layout_of(dec, rec->event);

	return layout && layout->role == KT_ROLE_ENTRY && layout->key &&
	       kt_syscall_by_nr(dec->abi, (s64)kt_field_int(layout->key, rec)) ==
		       kt_syscall_by_name("execve");
}

/* Without the record of its fork, a new task is like the rest of its process, or its parent. */
static bool starts_32_bit(struct decoder *dec, const struct kt_record *rec)
{
	const struct kt_task *task = kt_procs_find(rec->trace->procs, rec->tid);
	const struct thread *kin =
		task ? find_thread(dec, task->tgid == rec->tid ? task->ppid : task->tgid) : NULL;

	if (kin && kin->is_32_bit && !dec->ahead.inner)
		return true;
	return !starts_with_exec(dec, rec) && was_32_bit(rec->trace, rec->tid);
}

static struct thread *get_thread(struct decoder *dec, const struct kt_record *rec)
{
	struct thread *thread = find_thread(dec, rec->tid);

	if (unlikely(!thread)) {
		thread = add_thread(dec, rec->tid);
		if (thread)
			thread->is_32_bit = starts_32_bit(dec, rec);
	}
	dec->last = thread;
	return thread;
}

static KT_ASIDE int on_fork(struct decoder *dec, int parent_tid, int child_tid)
{
	const struct thread *parent = find_thread(dec, parent_tid);
	bool is_32_bit = parent && parent->is_32_bit;
	struct thread *child;

	if (!parent)
		return 0;
	drop_thread(dec, find_thread(dec, child_tid));
	child = add_thread(dec, child_tid);
	if (!child)
		return -ENOMEM;
	child->is_32_bit = is_32_bit;
	return 0;
}

static KT_ASIDE int on_task(struct decoder *dec, const struct kt_syscall_layout *layout,
			    const struct kt_record *rec)
{
	u64 what = kt_field_int(layout->key, rec);
	int tid = (int)kt_field_int(layout->value, rec);
	struct thread *thread = find_thread(dec, tid);

	if (what == KT_TASK_FORK)
		return on_fork(dec, rec->tid, tid);
	/* One that died inside a call stays, as that call's only witness. */
	if (what == KT_TASK_EXIT && thread && !thread->in_call)
		drop_thread(dec, thread);
	return 0;
}

static s64 number_of(const struct decoder *dec, const struct kt_syscall_layout *layout,
		     const struct kt_record *rec)
{
	if (layout->key)
		return (s64)kt_field_int(layout->key, rec);
	if (layout->call)
		return kt_syscall_nr(layout->call, dec->abi);
	/* Text names a call that the table lacks: any number will do that is nobody else's. */
	return -2 - (s64)(u32)kt_hash(layout->name, strlen(layout->name));
}

static inline void identify(struct decoder *dec, struct thread *thread,
			    const struct kt_syscall *call, s64 nr, bool compat)
{
	struct kt_syscall_step *step = &thread->step;

	step->nr = nr;
	step->compat = compat;
	step->call = compat ? NULL : call ?: kt_syscall_by_nr(dec->abi, nr);
	step->name = step->call ? step->call->name : thread->name;
	if (unlikely(!step->call))
		snprintf(thread->name, sizeof(thread->name),
			 compat ? KT_COMPAT_NAME : "syscall_%" PRId64, nr);
	dec->nr_compat += compat;
}

static KT_ASIDE void convert_arguments(struct kt_syscall_step *step,
				       const struct kt_syscall_layout *layout,
				       const struct kt_record *rec)
{
	struct kt_value array = { 0 };

	if (layout->family == KT_RAW)
		kt_field_value(layout->value, rec, &array);
	for (size_t i = 0; i < KT_SYSCALL_ARGS; i++) {
		if (layout->family == KT_RAW)
			step->args[i] = kt_value_item(layout->value, &array, i);
		else
			step->args[i] = layout->args[i] ? kt_field_int(layout->args[i], rec) : 0;
	}
}

static void read_arguments(struct kt_syscall_step *step, const struct kt_syscall_layout *layout,
			   const struct kt_record *rec)
{
	const struct kt_field *all = layout->value;

	if (likely(layout->family == KT_RAW && all->place == KT_PLACE_FIXED && !all->swap &&
		   all->size == sizeof(step->args) &&
		   all->offset + sizeof(step->args) <= rec->size))
		memcpy(step->args, (const u8 *)rec->data + all->offset, sizeof(step->args));
	else
		convert_arguments(step, layout, rec);
	/* arm64's clone takes its last two in the other order. */
	if (unlikely(step->abi == KT_ABI_ARM64) && step->call && kt_streq(step->name, "clone")) {
		u64 tls = step->args[3];

		step->args[3] = step->args[4];
		step->args[4] = tls;
	}
}

/* Takes from @rec whatever it says of the strings of the thread's call. */
static int absorb(struct thread *thread, const struct kt_syscall_layout *layout,
		  const struct kt_record *rec)
{
	struct kt_call_strings *strings = &thread->strings;
	struct kt_syscall_step *step = &thread->step;
	struct kt_value text;

	switch (layout->role) {
	case KT_ROLE_ENTRY:
		for (unsigned int i = 0; strings->awaited >> i; i++)
			if (layout->texts[i] && kt_field_value(layout->texts[i], rec, &text) &&
			    kt_call_strings_inline(strings, step, i, &text))
				return -ENOMEM;
		return 0;
	case KT_ROLE_STRING:
		kt_field_value(layout->value, rec, &text);
		return kt_call_strings_probed(strings, step, kt_field_int(layout->key, rec), &text);
	case KT_ROLE_ARGV:
		return kt_call_strings_argv(strings, step, rec);
	case KT_ROLE_NEW_ARGV:
		return kt_call_strings_new_argv(strings, step, rec);
	default:
		return 0;
	}
}

/* Whether the other family of events is reporting the step that the thread has just made. */
static bool is_echo(const struct decoder *dec, const struct thread *thread,
		    const struct kt_syscall_layout *layout, const struct kt_record *rec)
{
	return thread->reported && !(thread->reported & layout->family) &&
	       thread->step.is_return == (layout->role == KT_ROLE_RETURN) &&
	       thread->step.nr == number_of(dec, layout, rec);
}

static void infer_strings(const struct decoder *dec, struct thread *thread, s64 result)
{
	if (dec->has_probes && thread->strings.awaited)
		kt_call_strings_infer(&thread->strings, &thread->step, result);
}

static KT_ASIDE int await_strings(struct decoder *dec, struct thread *thread)
{
	for (size_t distance = 1; thread->strings.awaited; distance++) {
		struct kt_held *held = kt_lookahead_peek(&dec->ahead, distance);
		const struct kt_syscall_layout *layout;
		const struct kt_record *rec;

		if (!held || held->rec.kind == KT_RECORD_LOST ||
		    held->rec.ts > thread->step.entry_ts + HORIZON_NS)
			break;
		rec = &held->rec;
		if (rec->kind != KT_RECORD_EVENT || rec->tid != thread->step.tid)
			continue;
		layout = layout_of(dec, rec->event);
		if (!layout)
			return -ENOMEM;
		if (layout->role == KT_ROLE_RETURN) {
			infer_strings(dec, thread, (s64)kt_field_int(layout->value, rec));
			break;
		}
		if (layout->role == KT_ROLE_ENTRY && !is_echo(dec, thread, layout, rec))
			break;
		held->used = true;
		if (absorb(thread, layout, rec))
			return -ENOMEM;
	}
	return 0;
}

/* Most calls take no strings, and follow another that took none. */
static inline void start_strings(const struct decoder *dec, struct thread *thread, bool with_argv)
{
	const struct kt_syscall *call = thread->step.call;
	bool was_blank = thread->blank;

	thread->blank = !call || !dec->takes_text[kt_syscall_index(call)];
	if (unlikely(!was_blank || !thread->blank))
		kt_call_strings_start(&thread->strings, &thread->step, with_argv);
}

static int on_entry(struct decoder *dec, struct thread *thread,
		    const struct kt_syscall_layout *layout, const struct kt_record *rec)
{
	struct kt_syscall_step *step = &thread->step;
	s64 nr = number_of(dec, layout, rec);
	bool hinted = thread->compat_hint && (thread->hinted_nr < 0 || thread->hinted_nr == nr);

	/* The kernel keeps 32-bit calls from the calls' own events. */
	identify(dec, thread, layout->call, nr,
		 layout->family == KT_RAW && (thread->is_32_bit || hinted));
	if (unlikely(!step->call) && layout->name)
		step->name = layout->name;
	thread->compat_hint = false;
	thread->in_call = !step->call || kt_syscall_returns(step->call);
	thread->losses = dec->losses;
	thread->reported = layout->family;
	step->is_return = false;
	step->has_entry = true;
	step->entry_ts = rec->ts;
	step->entry_tid = rec->tid;
	step->result = 0;
	step->memory = dec->has_memory ? &thread->memory : NULL;
	step->data_limit = dec->data_limit;
	kt_syscall_memory_enter(&thread->memory, step->nr);
	read_arguments(step, layout, rec);
	start_strings(dec, thread, dec->has_argv);
	dec->step = step;
	if (likely(!thread->strings.awaited))
		return 0;
	if (absorb(thread, layout, rec))
		return -ENOMEM;
	return dec->has_strings ? await_strings(dec, thread) : 0;
}

/* After a loss, the return that comes may be that of a later call. */
static bool is_pending(const struct decoder *dec, const struct thread *thread)
{
	return thread->in_call && thread->losses == dec->losses;
}

static bool is_exec(const struct kt_syscall_step *step)
{
	if (step->compat)
		return step->abi == KT_ABI_X86_64 &&
		       (step->nr == I386_EXECVE || step->nr == I386_EXECVEAT);
	return step->call && kt_starts_with(step->name, "execve");
}

/* A thread that execs takes its leader's tid on the way: moves the call over to that tid. */
static KT_ASIDE void adopt_exec(struct decoder *dec, struct thread *leader, struct kt_trace *trace)
{
	int tid = leader->step.tid;

	kt_map_for_each(&dec->threads, struct thread, it) {
		const struct kt_task *task;

		if (it == leader || !is_pending(dec, it) || !is_exec(&it->step))
			continue;
		task = kt_procs_find(trace->procs, it->step.tid);
		if (!task || task->tgid != tid)
			continue;
		release_thread(leader);
		*leader = *it;
		leader->step.memory = NULL;
		leader->step.tid = tid;
		if (leader->step.name == it->name)
			leader->step.name = leader->name;
		it->strings = (struct kt_call_strings){ 0 };
		it->memory = (struct kt_syscall_memory){ 0 };
		drop_thread(dec, it);
		return;
	}
}

/* Whether a return with these values ends the thread's call. */
static bool ends_call(struct decoder *dec, struct thread *thread, const struct kt_record *rec,
		      s64 nr, s64 result)
{
	const struct kt_syscall *call;

	if (likely(is_pending(dec, thread) && nr == thread->step.nr))
		return true;
	/* rt_sigreturn wipes the number, lest it be restarted. */
	if (nr == -1)
		return is_pending(dec, thread);
	call = kt_syscall_by_nr(dec->abi, nr);
	if (!result && call && kt_starts_with(call->name, "execve") &&
	    !(is_pending(dec, thread) && is_exec(&thread->step)))
		adopt_exec(dec, thread, rec->trace);
	return is_pending(dec, thread) && !result && is_exec(&thread->step);
}

static KT_ASIDE void count_strings(struct decoder *dec, const struct kt_syscall_step *step)
{
	size_t index = kt_syscall_index(step->call);
	unsigned int strings = kt_syscall_string_args(step->call);

	for (size_t i = 0; i < KT_SYSCALL_ARGS; i++) {
		if (step->strings[i].state == KT_STRING_CUT)
			dec->nr_cut[index]++;
		else if (step->strings[i].state == KT_STRING_MISSING && strings >> i & 1 &&
			 step->args[i])
			dec->nr_missing[index] += step->result != -EFAULT;
	}
}

static void on_return(struct decoder *dec, struct thread *thread,
		      const struct kt_syscall_layout *layout, const struct kt_record *rec)
{
	struct kt_syscall_step *step = &thread->step;
	s64 nr = number_of(dec, layout, rec), result = (s64)kt_field_int(layout->value, rec);

	if (ends_call(dec, thread, rec, nr, result)) {
		step->result = result;
		infer_strings(dec, thread, result);
		if (!thread->blank)
			count_strings(dec, step);
		if (unlikely(!result && layout->family == KT_RAW && is_exec(step)))
			thread->is_32_bit = dec->abi == KT_ABI_X86_64 && nr == I386_EXECVE;
	} else {
		*step = (struct kt_syscall_step){ .abi = dec->abi,
						  .tid = rec->tid,
						  .result = result };
		identify(dec, thread, nr == -1 ? kt_syscall_by_name("rt_sigreturn") : layout->call,
			 nr, layout->family == KT_RAW && thread->is_32_bit);
		thread->blank = false;
		start_strings(dec, thread, false);
	}
	step->is_return = true;
	thread->in_call = false;
	thread->reported = layout->family;
	dec->step = step;
}

/* The probe fires before the entry or between entry and return. Old recordings do not say which. */
static KT_ASIDE void on_compat(struct decoder *dec, struct thread *thread,
			       const struct kt_syscall_layout *layout, const struct kt_record *rec)
{
	if (layout->key ? kt_field_int(layout->key, rec) : dec->abi != KT_ABI_X86_64) {
		thread->compat_hint = true;
		thread->hinted_nr = layout->value ? (s64)kt_field_int(layout->value, rec) : -1;
	} else if (is_pending(dec, thread) && !thread->step.compat && thread->reported == KT_RAW) {
		identify(dec, thread, NULL, thread->step.nr, true);
		start_strings(dec, thread, false);
	}
}

static int decode(struct decoder *dec, const struct kt_record *rec)
{
	const struct kt_syscall_layout *layout = layout_of(dec, rec->event);
	struct thread *thread;

	if (!layout)
		return -ENOMEM;
	if (layout->role == KT_ROLE_NONE)
		return 0;
	if (layout->role == KT_ROLE_TASK)
		return on_task(dec, layout, rec);
	if (layout->role == KT_ROLE_FORK)
		return on_fork(dec, rec->tid, (int)kt_field_int(layout->value, rec));
	thread = get_thread(dec, rec);
	if (!thread)
		return -ENOMEM;
	if (layout->role == KT_ROLE_MEMORY)
		return kt_syscall_memory_add(&thread->memory, rec);
	if (layout->role == KT_ROLE_COMPAT)
		on_compat(dec, thread, layout, rec);
	else if (layout->family && is_echo(dec, thread, layout, rec))
		thread->reported |= layout->family;
	else if (layout->role == KT_ROLE_ENTRY)
		return on_entry(dec, thread, layout, rec);
	else if (layout->role == KT_ROLE_RETURN)
		on_return(dec, thread, layout, rec);
	return is_pending(dec, thread) && !dec->ahead.current_used ? absorb(thread, layout, rec) :
								     0;
}

static int decoder_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct decoder *dec = container_of(source, struct decoder, source);
	int rc = kt_lookahead_next(&dec->ahead, err);

	dec->step = NULL;
	if (rc <= 0)
		return rc;
	if (dec->ahead.current->kind == KT_RECORD_LOST)
		dec->losses++;
	else if (dec->ahead.current->kind == KT_RECORD_EVENT && decode(dec, dec->ahead.current))
		return kt_nomem(err);
	*rec = dec->ahead.current;
	return 1;
}

static bool either_wants(const struct kt_event *event, void *ctx)
{
	const struct decoder *dec = ctx;

	return kt_syscall_role_of(event) != KT_ROLE_NONE || dec->wanted(event, dec->wanted_ctx);
}

static int decoder_select(struct kt_source *source, kt_event_test *wanted, void *ctx)
{
	struct decoder *dec = container_of(source, struct decoder, source);

	dec->wanted = wanted;
	dec->wanted_ctx = ctx;
	return kt_source_select(dec->ahead.inner, either_wants, dec);
}

static void decoder_close(struct kt_source *source)
{
	struct decoder *dec = container_of(source, struct decoder, source);

	if (dec->attached && *dec->attached == dec)
		*dec->attached = NULL;
	kt_map_for_each(&dec->threads, struct thread, thread)
		release_thread(thread);
	kt_map_fini(&dec->threads);
	kt_vec_fini(&dec->layouts);
	kt_lookahead_fini(&dec->ahead);
	kt_source_close(dec->ahead.inner);
	free(dec);
}

static const struct kt_source_ops decoder_ops = { decoder_next, decoder_select, decoder_close };

static void free_attachment(void *attachment)
{
	free(attachment);
}

static int attach(struct decoder *dec, struct kt_trace *trace)
{
	struct decoder **attached = kt_trace_attached(trace, free_attachment);

	if (!attached) {
		attached = calloc(1, sizeof(*attached));
		if (!attached || kt_trace_attach(trace, free_attachment, attached))
			return -ENOMEM;
	}
	*attached = dec;
	dec->attached = attached;
	return 0;
}

/* Entries are held back only in a trace that can have something to wait for. */
static void survey(struct decoder *dec, const struct kt_schema *schema)
{
	kt_vec_for_each(&schema->events, it) {
		enum kt_syscall_role role = kt_syscall_role_of(*it);

		dec->has_memory |= role == KT_ROLE_MEMORY;
		dec->has_probes |= role == KT_ROLE_STRING;
		dec->has_argv |= role == KT_ROLE_ARGV;
		dec->has_strings |= role == KT_ROLE_STRING || role == KT_ROLE_ARGV ||
				    (role == KT_ROLE_ENTRY && (*it)->fields.len &&
				     kt_ends_with((*kt_vec_last(&(*it)->fields))->name, "_val"));
	}
}

static void note_calls_with_text(struct decoder *dec)
{
	for (size_t i = 0; i < kt_nr_syscalls; i++)
		for (size_t arg = 0; arg < KT_SYSCALL_ARGS; arg++)
			dec->takes_text[i] |= kt_arg_is_text(kt_syscalls[i].args[arg].kind);
}

int kt_source_with_syscalls(struct kt_source *inner, struct kt_source **source, struct kt_err *err)
{
	struct decoder *dec = calloc(1, sizeof(*dec));

	*source = NULL;
	if (!dec || attach(dec, inner->trace)) {
		free(dec);
		kt_source_close(inner);
		return kt_nomem(err);
	}
	dec->source = (struct kt_source){ &decoder_ops, inner->trace, .fed = inner->fed };
	dec->ahead.inner = inner;
	dec->abi = kt_abi_of_trace(inner->trace);
	dec->threads = KT_MAP(struct thread);
	dec->data_limit = (u32)kt_trace_note_int(inner->trace, DATA_NOTE, KT_SYSCALL_DATA_BYTES);
	note_calls_with_text(dec);
	survey(dec, &inner->trace->schema);
	inner->show_hidden = true;
	*source = &dec->source;
	return 0;
}

int kt_syscall_limit_data(struct kt_source *source, u32 bytes)
{
	container_of(source, struct decoder, source)->data_limit = bytes;
	return source->trace->live ? kt_trace_set_note_int(source->trace, DATA_NOTE, bytes) : 0;
}

static void free_decoder(void *dec)
{
	decoder_close(&((struct decoder *)dec)->source);
}

int kt_syscall_decode(const struct kt_record *rec, const struct kt_syscall_step **step)
{
	struct decoder *dec = kt_trace_attached(rec->trace, free_decoder);
	int rc = 0;

	*step = NULL;
	if (unlikely(!dec)) {
		dec = calloc(1, sizeof(*dec));
		if (!dec || kt_trace_attach(rec->trace, free_decoder, dec))
			return -ENOMEM;
		dec->abi = kt_abi_of_trace(rec->trace);
		survey(dec, &rec->trace->schema);
		dec->has_strings = dec->has_probes = dec->has_argv = false;
		dec->threads = KT_MAP(struct thread);
	}
	dec->step = NULL;
	dec->losses += rec->kind == KT_RECORD_LOST;
	if (rec->kind == KT_RECORD_EVENT)
		rc = decode(dec, rec);
	*step = dec->step;
	return rc;
}

bool kt_syscall_is_inside(const struct kt_trace *trace, int tid)
{
	struct decoder *dec = kt_trace_attached(trace, free_decoder);
	const struct thread *thread = dec ? find_thread(dec, tid) : NULL;

	return thread && is_pending(dec, thread);
}

static const struct decoder *decoder_of(const struct kt_source *source)
{
	return container_of(source, const struct decoder, source);
}

const struct kt_syscall_step *kt_syscall_step(const struct kt_source *source)
{
	return decoder_of(source)->step;
}

const struct kt_syscall_step *kt_syscall_step_of(const struct kt_record *rec)
{
	struct decoder **dec = kt_trace_attached(rec->trace, free_attachment);

	return dec && *dec ? (*dec)->step : NULL;
}

const struct kt_syscall_step *kt_syscall_next_pending(const struct kt_source *source,
						      const struct kt_syscall_step *step)
{
	const struct decoder *dec = decoder_of(source);
	const struct thread *thread = kt_map_next(&dec->threads, step);

	while (thread && !is_pending(dec, thread))
		thread = kt_map_next(&dec->threads, thread);
	return thread ? &thread->step : NULL;
}

void kt_syscall_source_warn(const struct kt_source *source, const struct kt_syscall_set *used,
			    const struct kt_log *log)
{
	const struct decoder *dec = decoder_of(source);
	u64 cut = 0, missing = 0;

	for (size_t i = 0; used && i < kt_nr_syscalls; i++) {
		if (kt_syscall_set_has(used, &kt_syscalls[i])) {
			cut += dec->nr_cut[i];
			missing += dec->nr_missing[i];
		}
	}
	if (dec->nr_compat)
		kt_warn(log, "32-bit system calls go by number, not by name; there were %s",
			kt_count_text(dec->nr_compat).s);
	if (cut)
		kt_doubt(log, "unreadable",
			 "%s of the system calls' strings could be read only in part",
			 kt_count_text(cut).s);
	if (missing)
		kt_doubt(log, "unreadable",
			 "%s of the system calls' strings could not be read, and show as addresses",
			 kt_count_text(missing).s);
}
