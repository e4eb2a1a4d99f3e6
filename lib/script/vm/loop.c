/* The run loop, and the probes that it fires itself. Timers go by trace time, as events do. */
#include <poll.h>
#include <unistd.h>

#include "script/front.h"
#include "script/offload/offload.h"
#include "script/vm/code.h"

#define MIN_PERIOD_NS (100 * NSEC_PER_USEC)
#define JIFFY_NS (4 * NSEC_PER_MSEC) /* fixed, so that a replay agrees on any machine */
#define INPUT_PERIOD_NS (20 * NSEC_PER_MSEC)
#define MAX_ARREARS_NS NSEC_PER_SEC
#define NEVER UINT64_MAX

enum moment {
	BEGIN,
	ONESHOT,
	END,
	ERROR,
	SILENT,
	PROMETHEUS,
	CHAR,
	LINE,
	TIMER
};

struct trigger {
	struct kt_site *site;
	enum moment moment;
	s64 sequence;
	u64 period, spread, due;
	u64 arrears; /* by how much its handler has outlasted its periods */
	bool has_skipped;
};

struct loop {
	struct kt_compiler *cc;
	struct kt_vm *vm;
	const struct kt_script_io *io;
	struct kt_capture *capture; /* NULL in a replay */
	struct kt_source *source;
	KT_LIST(struct trigger *) triggers;
	u64 now, due, deadline, report_due;
	u64 random;
	bool started, reads_input;
};

static struct trigger *add_trigger(struct kt_compiler *cc, const struct kt_provider *provider,
				   const struct kt_point *point, kt_sites *sites)
{
	struct trigger *trigger = kt_cc_new(cc, struct trigger);

	trigger->site = kt_site_add(cc, sites, provider, kt_point_text(cc, point), trigger);
	trigger->moment = provider->variant;
	trigger->due = NEVER;
	return trigger;
}

static int resolve_moment(struct kt_compiler *cc, const struct kt_provider *provider,
			  const struct kt_point *point, kt_sites *sites)
{
	struct trigger *trigger = add_trigger(cc, provider, point, sites);
	const struct kt_node *arg = point->parts.items[0].arg;

	trigger->sequence = arg ? arg->number : 0;
	if (trigger->moment == CHAR || trigger->moment == LINE)
		trigger->site->prologue =
			trigger->moment == CHAR ? "char = __input()" : "line = __input()";
	return 0;
}

static int resolve_timer(struct kt_compiler *cc, const struct kt_provider *provider,
			 const struct kt_point *point, kt_sites *sites)
{
	static const struct {
		const char *name;
		u64 ns;
	} units[] = {
		{ "s", NSEC_PER_SEC },
		{ "sec", NSEC_PER_SEC },
		{ "ms", NSEC_PER_MSEC },
		{ "msec", NSEC_PER_MSEC },
		{ "us", NSEC_PER_USEC },
		{ "usec", NSEC_PER_USEC },
		{ "ns", 1 },
		{ "nsec", 1 },
		{ "jiffies", JIFFY_NS },
	};
	const struct kt_part *part = &point->parts.items[1];
	s64 count = part->arg->number, spread = point->parts.len > 2 ? part[1].arg->number : 0;
	struct trigger *trigger = add_trigger(cc, provider, point, sites);
	u64 unit = 0;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (kt_streq(part->name, units[i].name))
			unit = units[i].ns;
	if (count <= 0 || (unit && (u64)count > INT64_MAX / 4 / unit))
		return kt_mistake(cc->err,
				  "a timer takes a number above 0, for a period under 70 years");
	if (spread < 0 || spread >= count)
		return kt_mistake(cc->err,
				  "randomize() takes a number from 0 to just under the period");
	trigger->period = unit ? count * unit : NSEC_PER_SEC / count;
	trigger->spread = spread * unit;
	if (trigger->period < MIN_PERIOD_NS)
		return kt_mistake(
			cc->err,
			"a timer's period is at least 100 us; timer.profile samples the CPUs");
	return 0;
}

const struct kt_provider kt_loop_providers[] = {
	{ "begin", "Once, before tracing and the command start.", resolve_moment, BEGIN },
	{ "begin(N)", "The same, in rising order of N; plain begin is 0.", resolve_moment, BEGIN },
	{ "oneshot", "Like begin, followed by exit().", resolve_moment, ONESHOT },
	{ "end", "Once, after the last event.", resolve_moment, END },
	{ "end(N)", "The same, in rising order of N.", resolve_moment, END },
	{ "error", "In place of end, when an error ends the run.", resolve_moment, ERROR },
	{ "error(N)", "The same, in rising order of N.", resolve_moment, ERROR },
	{ "never", "Never; its handler is still checked.", resolve_moment, SILENT },
	{ "prometheus",
	  "Only with --format prometheus, at the end and at each --interval; what it prints is then the result.",
	  resolve_moment, PROMETHEUS },
	{ "input.char",
	  "For each byte of standard input, which is in char. A terminal sends them after Enter.",
	  resolve_moment, CHAR },
	{ "input.line", "For each line of standard input, which is in line with its newline.",
	  resolve_moment, LINE },
	{ "timer.s(N)", "Every N seconds of trace time. Also spelled sec.", resolve_timer, TIMER },
	{ "timer.ms(N)", "Every N milliseconds. Also spelled msec.", resolve_timer, TIMER },
	{ "timer.us(N)", "Every N microseconds, 100 or more. Also spelled usec.", resolve_timer,
	  TIMER },
	{ "timer.ns(N)", "Every N nanoseconds. Also spelled nsec.", resolve_timer, TIMER },
	{ "timer.hz(N)", "N times a second.", resolve_timer, TIMER },
	{ "timer.jiffies(N)", "Every N times 4 ms, whatever the kernel's tick.", resolve_timer,
	  TIMER },
	{ "timer.ms(N).randomize(N)",
	  "Each period is longer or shorter by up to the second N. Also for the other units, but not hz.",
	  resolve_timer, TIMER },
	{ "timer.sec(N)", NULL, resolve_timer, TIMER },
	{ "timer.msec(N)", NULL, resolve_timer, TIMER },
	{ "timer.usec(N)", NULL, resolve_timer, TIMER },
	{ "timer.nsec(N)", NULL, resolve_timer, TIMER },
	{ "timer.s(N).randomize(N)", NULL, resolve_timer, TIMER },
	{ "timer.us(N).randomize(N)", NULL, resolve_timer, TIMER },
	{ "timer.ns(N).randomize(N)", NULL, resolve_timer, TIMER },
	{ "timer.sec(N).randomize(N)", NULL, resolve_timer, TIMER },
	{ "timer.msec(N).randomize(N)", NULL, resolve_timer, TIMER },
	{ "timer.usec(N).randomize(N)", NULL, resolve_timer, TIMER },
	{ "timer.nsec(N).randomize(N)", NULL, resolve_timer, TIMER },
	{ "timer.jiffies(N).randomize(N)", NULL, resolve_timer, TIMER },
	{ 0 },
};

bool kt_handler_traces(const struct kt_handler *handler)
{
	return handler->provider->resolve != resolve_moment &&
	       handler->provider->resolve != resolve_timer;
}

/* Keeps the list in order of sequence, and else of the script. */
static void insert_trigger(struct loop *l, struct trigger *trigger)
{
	size_t i = l->triggers.len;

	kt_list_push(l->cc, &l->triggers, trigger);
	for (; i && l->triggers.items[i - 1]->sequence > trigger->sequence; i--)
		l->triggers.items[i] = l->triggers.items[i - 1];
	l->triggers.items[i] = trigger;
	l->reads_input |= l->io->input && (trigger->moment == CHAR || trigger->moment == LINE);
}

static int open_loop(struct kt_compiler *cc, void *arg)
{
	struct loop *l = arg;
	struct kt_trace *trace = l->source->trace;
	int rc;

	l->vm = kt_vm_new(cc, l->io);
	l->vm->target = l->capture ? kt_capture_target(l->capture) :
				     (int)kt_trace_note_int(trace, KT_NOTE_TARGET, 0);
	l->now = l->capture ? kt_now_ns() : (u64)kt_trace_note_int(trace, KT_NOTE_START, 0);
	l->vm->random = l->now;
	kt_vec_for_each(&cc->handlers, handler)
		for (size_t i = 0; !kt_handler_traces(*handler) && i < (*handler)->sites.len; i++)
			insert_trigger(l, (*handler)->sites.items[i]->data);
	rc = kt_sites_open(cc, l->vm, &l->source);
	return rc || cc->options.no_offload ? rc : kt_offload_open(cc, l->vm, l->capture);
}

static int fire(struct loop *l, const struct trigger *trigger)
{
	struct kt_context ctx = { trigger->site, NULL, l->source->trace, l->now };

	return kt_vm_run(l->vm, trigger->site->handler, &ctx);
}

static int fire_all(struct loop *l, enum moment moment)
{
	bool oneshot = false;
	int rc = 0;

	kt_vec_for_each(&l->triggers, it) {
		bool once = moment == BEGIN && (*it)->moment == ONESHOT;

		/* After exit(), only the probes that close the run still fire. */
		if (rc || (moment == BEGIN && l->vm->exiting))
			break;
		if ((*it)->moment == moment || once)
			rc = fire(l, *it);
		oneshot |= once;
	}
	l->vm->exiting |= oneshot;
	return rc;
}

static int sync_kernel(struct loop *l)
{
	return l->cc->options.no_offload || l->vm->exiting ? 0 : kt_offload_sync(l->cc);
}

static void schedule(struct loop *l, struct trigger *timer)
{
	u64 period =
		timer->period - timer->spread + kt_random(&l->random) % (2 * timer->spread + 1);

	timer->due = l->now < NEVER - period ? l->now + period : NEVER;
}

static void find_due(struct loop *l)
{
	l->due = kt_min(l->deadline, l->report_due);
	kt_vec_for_each(&l->triggers, it)
		l->due = kt_min(l->due, (*it)->due);
	if (l->capture && l->due != NEVER)
		kt_capture_wake_at(l->capture, l->due);
}

static void start_timers(struct loop *l, u64 ts)
{
	l->now = ts;
	l->started = true;
	l->deadline = l->io->duration_ns ? ts + l->io->duration_ns : NEVER;
	l->report_due = l->io->interval_ns ? ts : NEVER;
	kt_vec_for_each(&l->triggers, it)
		if ((*it)->moment == TIMER)
			schedule(l, *it);
	find_due(l);
}

static bool is_over(const struct loop *l)
{
	return l->vm->exiting || l->now >= l->deadline ||
	       (!l->capture && l->io->stop && *l->io->stop);
}

/*
 * A live timer whose handler keeps outlasting its period would never catch up, and the run would
 * never reach its end, so it gives up the ticks that are past. One long stall is not enough.
 */
static void keep_pace(struct loop *l, struct trigger *timer, u64 began)
{
	u64 now = kt_now_ns(), took = now - began;

	if (took <= timer->period) {
		timer->arrears -= kt_min(timer->arrears, timer->period - took);
		return;
	}
	timer->arrears += kt_min(took - timer->period, MAX_ARREARS_NS / 4);
	if (timer->arrears < MAX_ARREARS_NS)
		return;
	if (!timer->has_skipped)
		kt_doubt(
			&l->cc->log, "skipped-ticks",
			"the handler of %s takes longer than its period, so ticks are skipped; give it a longer one",
			timer->site->name);
	timer->has_skipped = true;
	timer->arrears = MAX_ARREARS_NS;
	timer->due = now + timer->period;
}

static size_t count_table_doubts(struct kt_compiler *cc)
{
	KT_CLEANUP(kt_doubts_fini) struct kt_doubts doubts = { 0 };
	struct kt_log log = cc->log;

	cc->log = (struct kt_log){ .doubts = &doubts };
	if (!cc->options.no_offload)
		kt_offload_report(cc);
	cc->log = log;
	return doubts.list.len;
}

static int report(struct loop *l, size_t doubts)
{
	struct kt_vm *vm = l->vm;
	bool own_report = false;
	int rc = kt_vm_flush(vm);

	if (rc)
		return rc;
	vm->answering = true;
	kt_vec_for_each(&l->triggers, it)
		own_report |= (*it)->moment == PROMETHEUS &&
			      l->cc->options.format == KT_SCRIPT_PROMETHEUS;
	rc = own_report ? fire_all(l, PROMETHEUS) : kt_summarize(vm, &vm->out);
	rc = rc ?: kt_vm_flush(vm);
	vm->answering = false;
	return rc || !l->io->reported ? rc : l->io->reported(l->io->ctx, doubts, l->cc->err);
}

/* Each report takes the place of the last, so those that are overdue are not made up for. */
static int report_on_time(struct loop *l, u64 until)
{
	l->report_due = (l->capture ? kt_now_ns() : until) + l->io->interval_ns;
	return report(l, count_table_doubts(l->cc));
}

static int fire_timers(struct loop *l, u64 until)
{
	int rc = 0;

	while (!rc && l->due <= until && l->due != NEVER && !is_over(l)) {
		l->now = l->due;
		rc = sync_kernel(l);
		kt_vec_for_each(&l->triggers, it) {
			u64 began;

			if (rc || (*it)->due != l->now || l->vm->exiting)
				continue;
			schedule(l, *it);
			began = l->capture ? kt_now_ns() : 0;
			rc = fire(l, *it);
			if (l->capture)
				keep_pace(l, *it, began);
		}
		if (!rc && l->report_due == l->now)
			rc = report_on_time(l, until);
		find_due(l);
	}
	return rc;
}

static int take_byte(struct loop *l, char c, bool last)
{
	struct kt_buf *line = &l->vm->line;
	int rc = 0;

	if (!last) {
		l->vm->input = (struct kt_val){ 1, &c };
		rc = fire_all(l, CHAR);
		if (line->len < l->vm->room_size)
			kt_buf_putc(line, c);
	}
	if (!rc && !l->vm->exiting && line->len && (last || c == '\n')) {
		l->vm->input = (struct kt_val){ (s64)line->len, line->data };
		rc = fire_all(l, LINE);
		line->len = 0;
	}
	return rc;
}

static int read_input(struct loop *l)
{
	struct pollfd ready = { STDIN_FILENO, POLLIN };
	char bytes[4096];
	ssize_t got;
	int rc = 0;

	if (l->capture)
		kt_capture_wake_at(l->capture, kt_min(l->now + INPUT_PERIOD_NS, l->due));
	if (poll(&ready, 1, 0) <= 0)
		return 0;
	got = read(STDIN_FILENO, bytes, sizeof(bytes));
	for (ssize_t i = 0; !rc && !l->vm->exiting && i < got; i++)
		rc = take_byte(l, bytes[i], false);
	l->reads_input = got > 0 || (got < 0 && errno == EINTR);
	return l->reads_input ? rc : take_byte(l, '\0', true);
}

static int take_record(struct loop *l, const struct kt_record *rec)
{
	int rc = 0;

	if (unlikely(!l->started))
		start_timers(l, rec->ts);
	if (unlikely(rec->ts >= l->due)) {
		rc = fire_timers(l, rec->ts);
		if (rc || is_over(l))
			return rc;
	}
	l->now = kt_max(l->now, rec->ts);
	if (likely(rec->kind != KT_RECORD_TICK))
		return kt_sites_dispatch(l->cc, rec);
	if (l->reads_input)
		rc = read_input(l);
	return rc ? rc : kt_vm_flush(l->vm);
}

static int stream(struct loop *l)
{
	struct kt_trace *trace = l->source->trace;
	const struct kt_record *rec;
	u64 end;
	int rc = 0;

	if (l->capture || l->now)
		start_timers(l, kt_trace_note_int(trace, KT_NOTE_START, (s64)l->now));
	while (!is_over(l) && (rc = kt_source_next(l->source, &rec, l->cc->err)) > 0)
		if ((rc = take_record(l, rec)))
			return rc;
	if (rc || is_over(l))
		return rc;
	end = kt_trace_note_int(trace, KT_NOTE_END, (s64)l->now);
	rc = l->started ? fire_timers(l, end) : 0;
	if (rc || is_over(l))
		return rc;
	l->now = kt_max(l->now, end);
	return sync_kernel(l);
}

static int trace(struct loop *l)
{
	const struct kt_script_io *io = l->io;
	int rc = fire_all(l, BEGIN);

	if (rc || l->vm->exiting)
		return rc;
	rc = kt_vm_flush(l->vm);
	if (!rc && l->capture)
		rc = io->start(io->starter);
	if (rc)
		return rc;
	l->cc->names->traced = true;
	rc = stream(l);
	if (l->capture)
		kt_capture_stop(l->capture);
	return rc;
}

void kt_script_doubts(struct kt_compiler *cc)
{
	kt_sites_report(cc);
	if (!cc->options.no_offload)
		kt_offload_report(cc);
}

static int conclude(struct loop *l)
{
	int rc = fire_all(l, END) ?: kt_vm_flush(l->vm);

	if (rc)
		return rc;
	/* The summary says whether it is exact. */
	if ((l->cc->options.format == KT_SCRIPT_JSON || l->io->reported) && l->cc->names->traced) {
		kt_script_doubts(l->cc);
		kt_source_warn_losses(l->source, &l->cc->log);
	}
	return report(l, 0);
}

/* The first error is the one to report, whatever happens next. */
static void after_error(struct loop *l, bool raised)
{
	struct kt_err *first = l->cc->err, later = { 0 };

	l->cc->err = &later;
	if (raised && fire_all(l, ERROR))
		kt_warn(&l->cc->log, "%s", later.msg);
	kt_vm_flush(l->vm);
	l->cc->err = first;
}

int kt_loop(struct kt_compiler *cc, struct kt_capture *capture, struct kt_source *source,
	    const struct kt_script_io *io)
{
	struct loop l = { cc, NULL, io, capture, source, .deadline = NEVER };
	int rc = kt_cc_try(cc, open_loop, &l);

	if (rc)
		return rc;
	rc = trace(&l);
	if (io->stop && *io->stop)
		l.vm->stop = NULL;
	if (!rc)
		rc = conclude(&l);
	if (rc && rc != -EPIPE)
		after_error(&l, rc == KT_RAISED || rc == KT_RUNAWAY);
	cc->names->traced &= !rc;
	return rc;
}
