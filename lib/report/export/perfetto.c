/* Events in the Trace Event format, the JSON that Perfetto and chrome://tracing open. */
#include "base/json.h"
#include "report/export/formats.h"
#include "report/export/marker.h"
#include "report/export/samples.h"
#include "trace/decode/calls.h"
#include "trace/decode/states.h"
#include "trace/decode/syscall/stream.h"

/* Above any real id. */
#define ID_LIMIT (1 << 23)
#define CPUS_PID ID_LIMIT

/* Slices on one track must nest, so each kind has its own beside the thread's. */
enum track_kind {
	EVENTS,
	SYSCALLS,
	FUNCTIONS,
	RUNNING,
	INTERRUPTS,
	FIBRE, /* the functions on a stack that is not a thread's */
};

struct track {
	int pid, tid;
	enum track_kind kind;
	const char *name; /* of its task */
	const struct kt_trace *trace;
	const char *open; /* the system call under way */
	u64 since;	  /* its entry; the last begin or end; the end of the last known run */
	u32 depth;
};

struct kt_perfetto {
	struct kt_roles roles;
	struct kt_states states;
	struct kt_calls calls; /* whose data is their track */
	struct kt_sample_export samples;
	struct kt_map tracks, processes;
	struct kt_buf *out;
	const struct kt_record *rec; /* NULL at the end */
	bool selected, is_filtered;  /* by a filter: that record, and not all switches */
	bool started, has_returns;
	u64 last_ts;
	struct kt_perfetto *first; /* of those that share the output; maybe itself */
	const char *host;
	s64 pid_base;
};

void kt_perfetto_free(struct kt_perfetto *p)
{
	if (!p)
		return;
	kt_roles_fini(&p->roles);
	kt_states_fini(&p->states);
	kt_calls_fini(&p->calls);
	kt_sample_export_fini(&p->samples);
	kt_map_fini(&p->tracks);
	kt_map_fini(&p->processes);
	free(p);
}

static const char *keep(struct kt_perfetto *p, const char *name)
{
	return kt_roles_name(&p->roles, name, strlen(name));
}

static int name_process(struct kt_perfetto *p, const struct kt_record *rec, int pid)
{
	const struct kt_task *leader = kt_procs_find(rec->trace->procs, pid);
	const char **name = kt_map_put_int(&p->processes, (u64)pid);

	if (name && leader && leader->comm[0])
		*name = keep(p, leader->comm);
	else if (name && !*name)
		*name = keep(p, pid == CPUS_PID ? "CPUs" : kt_record_comm(rec));
	return name && *name ? 0 : -ENOMEM;
}

/* The idle tasks' events go with their CPUs. */
static struct track *track_as(struct kt_perfetto *p, const struct kt_record *rec,
			      enum track_kind kind, u32 number)
{
	bool of_cpu = kind == RUNNING || kind == INTERRUPTS || rec->tid <= 0 ||
		      rec->kind == KT_RECORD_LOST;
	int pid = of_cpu ? CPUS_PID : kt_record_tgid(rec);
	u32 id = (of_cpu ? (u32)rec->cpu : number) % ID_LIMIT;
	int tid = (int)(id + ID_LIMIT * (kind + (of_cpu ? 8 : 0)));
	struct track *track = kt_map_put_int(&p->tracks, (u64)pid << 32 | (u32)tid);
	const char *comm = of_cpu ? "" : kt_record_comm(rec);

	if (!track || (track->name && kt_streq(track->name, comm)))
		return track;
	track->pid = pid;
	track->tid = tid;
	track->kind = kind;
	track->trace = rec->trace;
	track->name = keep(p, comm);
	return track->name && !name_process(p, rec, pid) ? track : NULL;
}

static struct track *track_of(struct kt_perfetto *p, const struct kt_record *rec,
			      enum track_kind kind)
{
	return track_as(p, rec, kind, (u32)rec->tid);
}

static void put_time(struct kt_perfetto *p, const char *key, u64 ns)
{
	kt_json_u64(p->out, key, ns / 1000);
	kt_buf_printf(p->out, ".%03u", (unsigned int)(ns % 1000));
}

/* Leaves the object open. */
static void begin(struct kt_perfetto *p, const struct track *track, char phase, const char *name,
		  u64 ts)
{
	bool is_first = !p->first->started;

	kt_buf_puts(p->out, p->first->started ? ",\n" : "{\"traceEvents\":[\n");
	p->first->started = true;
	kt_json_begin(p->out);
	kt_json_text(p->out, "ph", &phase, 1);
	kt_json_s64(p->out, "pid", p->pid_base + track->pid);
	kt_json_s64(p->out, "tid", track->tid);
	kt_json_string(p->out, "name", name);
	put_time(p, "ts", ts);
	/* speedscope looks for samples only if the first event has a category. */
	if (is_first && phase != 'b' && phase != 'e')
		kt_json_string(p->out, "cat", "ktrace");
}

static void end(struct kt_perfetto *p, const struct kt_record *args)
{
	if (args) {
		kt_json_key(p->out, "args");
		kt_fields_json(args, p->out);
	}
	kt_json_close(p->out, '}');
}

static void slice(struct kt_perfetto *p, const struct track *track, const char *name, u64 from,
		  u64 to, const struct kt_record *args)
{
	begin(p, track, 'X', name, from);
	put_time(p, "dur", kt_elapsed(from, to));
	end(p, args);
}

static void instant(struct kt_perfetto *p, const struct track *track, const char *name, u64 ts,
		    const struct kt_record *args)
{
	begin(p, track, 'i', name, ts);
	kt_json_string(p->out, "s", "t");
	end(p, args);
}

/* Begins a slice, or for a NULL @name ends the innermost. */
static void nest_with(struct kt_perfetto *p, struct track *track, const char *name, u64 ts,
		      const struct kt_record *args)
{
	if (!name && !track->depth)
		return;
	track->depth += name ? 1 : -1;
	track->since = ts;
	begin(p, track, name ? 'B' : 'E', name ?: "", ts);
	end(p, args);
}

static void nest(struct kt_perfetto *p, struct track *track, const char *name, u64 ts)
{
	nest_with(p, track, name, ts, NULL);
}

static void end_marker(struct kt_perfetto *p, const struct kt_marker *marker)
{
	if (marker->kind == KT_MARKER_COUNTER || marker->more) {
		kt_json_open(p->out, "args", '{');
		if (marker->kind == KT_MARKER_COUNTER)
			kt_json_printf(p->out, "value", "%s", marker->value);
		else
			kt_json_string(p->out, "more", marker->more);
		kt_json_close(p->out, '}');
	}
	end(p, NULL);
}

/* Counters and asynchronous slices are a process's, and a thread of any other may write them. */
static int add_to_process(struct kt_perfetto *p, const struct track *writer,
			  const struct kt_marker *marker, const struct kt_record *rec)
{
	struct kt_record leader = { .trace = rec->trace, .tid = marker->pid };
	struct track owner = *writer;

	if (marker->pid && marker->pid != writer->pid) {
		owner.pid = owner.tid = marker->pid;
		if (name_process(p, &leader, owner.pid))
			return -ENOMEM;
	}
	if (marker->kind == KT_MARKER_COUNTER) {
		begin(p, &owner, 'C', marker->name, rec->ts);
	} else {
		begin(p, &owner, marker->kind == KT_MARKER_START ? 'b' : 'e', marker->name,
		      rec->ts);
		kt_json_string(p->out, "cat", "marker");
		kt_json_open(p->out, "id2", '{');
		kt_json_string(p->out, "local", marker->value);
		kt_json_close(p->out, '}');
	}
	end_marker(p, marker);
	return 0;
}

static int add_marker(struct kt_perfetto *p, struct track *track, const struct kt_cast *cast,
		      const struct kt_record *rec)
{
	struct kt_marker marker;
	char text[4096];

	text[strcspn(kt_field_copy(cast->refs[0].field, rec, text, sizeof(text)), "\n")] = '\0';
	marker = kt_marker_parse(text);
	switch (marker.kind) {
	case KT_MARKER_BEGIN:
		track->depth++;
		track->since = rec->ts;
		begin(p, track, 'B', marker.name, rec->ts);
		end_marker(p, &marker);
		return 0;
	case KT_MARKER_END:
		nest(p, track, NULL, rec->ts);
		return 0;
	case KT_MARKER_TEXT:
		instant(p, track, text, rec->ts, rec);
		return 0;
	default:
		return add_to_process(p, track, &marker, rec);
	}
}

/* A blank on a CPU's track says that it was idle, so what the trace cannot tell gets a slice. */
static void unknown_until(struct kt_perfetto *p, struct track *track, u64 ts)
{
	if (track->since && track->since < ts)
		slice(p, track, "[unknown]", track->since, ts, NULL);
}

static int on_span(void *ctx, const struct kt_state_span *span)
{
	const struct kt_thread *thread = span->thread;
	struct kt_record rec = { .cpu = thread->cpu, .trace = thread->trace, .tid = thread->tid };
	struct kt_perfetto *p = ctx;
	struct track *track;

	if (thread->state != KT_STATE_RUNNING)
		return 0;
	track = track_of(p, &rec, RUNNING);
	if (!track)
		return -ENOMEM;
	track->since = track->since ?: span->start;
	if (span->gap || span->start == span->end)
		return 0;
	unknown_until(p, track, span->start);
	track->since = span->end;
	if (thread->tid && (span->rec ? p->selected : !p->is_filtered))
		slice(p, track, kt_record_comm(&rec), span->start, span->end, span->rec);
	return 0;
}

static int on_call(void *ctx, struct kt_call_frame *call)
{
	struct kt_perfetto *p = ctx;
	struct track *track = (struct track *)(uintptr_t)*call->data;

	if (track) {
		nest_with(p, track, NULL, p->rec ? call->end : p->last_ts,
			  call->of_program && call->returned ? p->rec : NULL);
	} else if (call->returned && call->selected) {
		track = track_of(p, p->rec, FUNCTIONS);
		if (!track)
			return -ENOMEM;
		slice(p, track, call->function, call->start, call->end, NULL);
	}
	return 0;
}

/* A call that is not known to have lasted is only a moment. */
static void give_up_syscall(struct kt_perfetto *p, struct track *track, u64 lasted_until)
{
	if (track->open && lasted_until && p->has_returns)
		slice(p, track, track->open, track->since, lasted_until, NULL);
	else if (track->open)
		instant(p, track, track->open, track->since, NULL);
	track->open = NULL;
}

static int add_syscall(struct kt_perfetto *p, const struct kt_syscall_step *step,
		       const struct kt_record *rec)
{
	struct track *track = track_of(p, rec, SYSCALLS), *entered = track;

	if (track && step->has_entry && step->entry_tid != rec->tid)
		entered = track_of(
			p, &(struct kt_record){ .trace = rec->trace, .tid = step->entry_tid },
			SYSCALLS);
	if (!entered)
		return -ENOMEM;
	p->has_returns |= step->is_return;
	if (step->is_return && step->has_entry && (p->selected || entered->open)) {
		entered->open = NULL;
		slice(p, entered, step->name, step->entry_ts, rec->ts, rec);
	}
	give_up_syscall(p, track, 0);
	if (step->is_return || !p->selected)
		return 0;
	track->open = step->call ? step->name : keep(p, step->name);
	track->since = rec->ts;
	if (step->call && !kt_syscall_returns(step->call))
		give_up_syscall(p, track, 0);
	return 0;
}

/* Any task may have been on the CPU that lost events, and its slices may have ended there. */
static void close_at_loss(struct kt_perfetto *p, int cpu)
{
	kt_map_for_each(&p->tracks, struct track, track) {
		u64 ts = kt_max(track->since, p->states.lost_since);

		give_up_syscall(p, track, ts);
		while (track->depth && (track->kind != INTERRUPTS || track->tid % ID_LIMIT == cpu))
			nest(p, track, NULL, ts);
	}
}

/* A record that none of the decoders has a use for. */
static int add_event(struct kt_perfetto *p, const struct kt_cast *cast, const struct kt_record *rec)
{
	bool interrupt = cast->role >= KT_ROLE_IRQ_ENTER && cast->role <= KT_ROLE_VECTOR_EXIT;
	struct track *track = track_of(p, rec, interrupt ? INTERRUPTS : EVENTS);
	const char *name = interrupt ? kt_cast_name(&p->roles, cast, 0, rec) : "";

	if (!track || !name)
		return -ENOMEM;
	if (!*name)
		name = rec->event ? rec->event->name : "events lost";
	if (interrupt)
		nest(p, track, (cast->role - KT_ROLE_IRQ_ENTER) % 2 ? NULL : name, rec->ts);
	else if (cast->role == KT_ROLE_MARKER)
		return add_marker(p, track, cast, rec);
	else
		instant(p, track, name, rec->ts, rec);
	return 0;
}

/* After the record's own event. A stack that is no sample is an instant, innermost frame first. */
static int add_stack(struct kt_perfetto *p, const struct kt_cast *cast, const struct kt_record *rec)
{
	const struct kt_frame *frames[KT_MAX_INLINED_FRAMES];
	const struct track *track = track_of(p, rec, EVENTS);
	size_t count;

	if (!track)
		return -ENOMEM;
	if (kt_sample_export_add(&p->samples, rec, cast, (int)(p->pid_base + track->pid),
				 track->tid, p->out))
		return 0;
	count = kt_stack_frames(rec->trace, rec->tid, rec->stack, frames, ARRAY_SIZE(frames));
	begin(p, track, 'i', "stack", rec->ts);
	kt_json_string(p->out, "s", "t");
	kt_json_open(p->out, "args", '{');
	kt_json_string(p->out, "event", rec->event->name);
	kt_json_open(p->out, "frames", '[');
	for (size_t i = 0; i < count; i++)
		kt_json_string(p->out, NULL, frames[i]->function);
	kt_buf_puts(p->out, "]}}");
	return 0;
}

static int add_record(struct kt_perfetto *p, const struct kt_cast *cast,
		      const struct kt_record *rec, bool selected)
{
	const struct kt_syscall_step *step;
	struct kt_call_frame *call;
	struct track *track;
	u32 fibre;

	if (kt_states_feed(&p->states, rec, cast) || kt_syscall_decode(rec, &step) ||
	    kt_calls_feed(&p->calls, &p->roles, rec, selected, &call))
		return -ENOMEM;
	p->last_ts = kt_max(p->last_ts, rec->ts);
	p->is_filtered |= !selected && cast->role == KT_ROLE_SWITCH;
	if (rec->kind == KT_RECORD_LOST)
		close_at_loss(p, rec->cpu);
	if (step)
		return add_syscall(p, step, rec);
	if (!selected || cast->role == KT_ROLE_SWITCH || cast->role == KT_ROLE_SYSCALL ||
	    cast->role == KT_ROLE_FUNC_EXIT)
		return 0;
	if (!call)
		return add_event(p, cast, rec);
	fibre = call->of_program ? (u32)kt_cast_int(cast, 5, rec) : 0;
	track = track_as(p, rec, fibre ? FIBRE : FUNCTIONS, fibre ?: (u32)rec->tid);
	*call->data = (uintptr_t)track;
	if (track)
		nest_with(p, track, call->function, rec->ts, call->of_program ? rec : NULL);
	return track ? 0 : -ENOMEM;
}

int kt_perfetto_add(struct kt_perfetto *p, const struct kt_record *rec, bool selected,
		    struct kt_buf *out)
{
	const struct kt_cast *cast = kt_cast_of(&p->roles, rec->event);

	p->out = out;
	p->rec = rec;
	p->selected = selected;
	if (!cast || add_record(p, cast, rec, selected))
		return -ENOMEM;
	return selected && rec->stack ? add_stack(p, cast, rec) : 0;
}

struct kt_perfetto *kt_perfetto_new(void)
{
	struct kt_perfetto *p = calloc(1, sizeof(*p));

	if (p) {
		p->first = p;
		p->states = (struct kt_states){ on_span, p };
		p->calls = (struct kt_calls){ on_call, p, sizeof(u64) };
		p->tracks = KT_MAP(struct track);
		p->processes = KT_MAP(const char *);
	}
	return p;
}

void kt_perfetto_share(struct kt_perfetto *p, struct kt_perfetto *first, const char *host,
		       size_t index)
{
	p->first = first;
	p->host = host;
	p->pid_base =
		(s64)index * ID_LIMIT; /* its pid 0, which has no tracks, is CPUS_PID of the last */
}

static void put_name(struct kt_perfetto *p, const struct track *track, const char *what,
		     const char *name)
{
	begin(p, track, 'M', what, 0);
	kt_json_open(p->out, "args", '{');
	kt_json_string(p->out, "name", name);
	kt_buf_puts(p->out, "}}");
}

static bool is_in_syscall(const struct track *track)
{
	int tid = track->tid % ID_LIMIT;
	const struct kt_task *task = kt_procs_find(track->trace->procs, tid);

	/* An exec that shows no return has made it under another tid, or as a 32-bit program. */
	return !kt_starts_with(track->open, "execve") && !(task && task->exited) &&
	       kt_syscall_is_inside(track->trace, tid);
}

void kt_perfetto_finish(struct kt_perfetto *p, struct kt_buf *out)
{
	static const char *const kinds[] = { " events", " system calls", " functions",
					     "",	" interrupts",	 " (fibre or goroutine)" };
	struct kt_buf name KT_AUTO_BUF = { 0 };

	p->out = out;
	p->rec = NULL;
	if (kt_states_finish(&p->states, p->last_ts) || kt_calls_give_up(&p->calls, NULL))
		out->failed = true;
	kt_sample_export_finish(&p->samples, out);
	kt_map_for_each(&p->tracks, struct track, track) {
		give_up_syscall(p, track, track->open && is_in_syscall(track) ? p->last_ts : 0);
		if (track->kind == RUNNING)
			unknown_until(p, track, p->last_ts);
		while (track->depth)
			nest(p, track, NULL, p->last_ts);
		name.len = 0;
		if (track->pid == CPUS_PID)
			kt_buf_printf(&name, "CPU %d%s", track->tid % ID_LIMIT, kinds[track->kind]);
		else if (track->kind != EVENTS)
			kt_buf_printf(&name, "%s-%d%s", track->name, track->tid % ID_LIMIT,
				      kinds[track->kind]);
		put_name(p, track, "thread_name", name.len ? kt_buf_str(&name) : track->name);
	}
	kt_map_for_each(&p->processes, const char *, process) {
		int pid = (int)kt_map_key_int(&p->processes, process);

		name.len = 0;
		kt_buf_printf(&name, "%s%s%s", p->host ?: "", p->host ? ": " : "", *process);
		put_name(p, &(struct track){ pid, pid }, "process_name", kt_buf_str(&name));
	}
	if (p != p->first)
		return;
	kt_buf_puts(out, p->started ? "\n" : "{\"traceEvents\":[");
	kt_buf_puts(out, "],\"displayTimeUnit\":\"ns\"}\n");
}
