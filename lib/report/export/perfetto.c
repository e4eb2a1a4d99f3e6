/* Events in the Trace Event format, the JSON that Perfetto and chrome://tracing open. */
#include "base/escape.h"
#include "report/export/formats.h"
#include "trace/decode/roles.h"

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
};

struct track {
	int pid, tid;
	enum track_kind kind;
	const char *name; /* of its task */
	const char *open; /* the system call or task under way */
	u64 since;
	u32 depth;
};

struct kt_perfetto {
	struct kt_roles roles;
	struct kt_map tracks, processes;
	bool started;
	u64 last_ts;
};

struct kt_perfetto *kt_perfetto_new(void)
{
	struct kt_perfetto *p = calloc(1, sizeof(*p));

	if (p) {
		p->tracks = KT_MAP(struct track);
		p->processes = KT_MAP(const char *);
	}
	return p;
}

void kt_perfetto_free(struct kt_perfetto *p)
{
	if (!p)
		return;
	kt_roles_fini(&p->roles);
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
static struct track *track_of(struct kt_perfetto *p, const struct kt_record *rec,
			      enum track_kind kind)
{
	bool of_cpu = kind >= RUNNING || rec->tid <= 0 || rec->kind == KT_RECORD_LOST;
	int pid = of_cpu ? CPUS_PID : kt_record_tgid(rec);
	u32 id = (u32)(of_cpu ? rec->cpu : rec->tid) % ID_LIMIT;
	int tid = (int)(id + ID_LIMIT * (kind + (of_cpu ? 8 : 0)));
	struct track *track = kt_map_put_int(&p->tracks, (u64)pid << 32 | (u32)tid);
	const char *comm = of_cpu ? "" : kt_record_comm(rec);

	if (!track || (track->name && kt_streq(track->name, comm)))
		return track;
	track->pid = pid;
	track->tid = tid;
	track->kind = kind;
	track->name = keep(p, comm);
	return track->name && !name_process(p, rec, pid) ? track : NULL;
}

static void put_time(const char *key, u64 ns, struct kt_buf *out)
{
	kt_buf_printf(out, ",\"%s\":%" PRIu64 ".%03u", key, ns / 1000, (unsigned int)(ns % 1000));
}

/* Leaves the object open. */
static void begin(struct kt_perfetto *p, const struct track *track, char phase, const char *name,
		  size_t len, u64 ts, struct kt_buf *out)
{
	kt_buf_puts(out, p->started ? ",\n" : "{\"traceEvents\":[\n");
	p->started = true;
	kt_buf_printf(out, "{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"name\":", phase, track->pid,
		      track->tid);
	kt_escape_json(out, name, len);
	if (phase != 'M')
		put_time("ts", ts, out);
}

static void end_with_fields(const struct kt_record *rec, struct kt_buf *out)
{
	if (rec) {
		kt_buf_puts(out, ",\"args\":");
		kt_fields_json(rec, out);
	}
	kt_buf_putc(out, '}');
}

static void close_slice(struct kt_perfetto *p, struct track *track, u64 ts,
			const struct kt_record *rec, struct kt_buf *out)
{
	if (!track->open)
		return;
	begin(p, track, 'X', track->open, strlen(track->open), track->since, out);
	put_time("dur", kt_elapsed(track->since, ts), out);
	end_with_fields(rec, out);
	track->open = NULL;
}

static void nest(struct kt_perfetto *p, struct track *track, const char *name, size_t len, u64 ts,
		 struct kt_buf *out)
{
	if (!name && !track->depth)
		return;
	track->depth += name ? 1 : -1;
	begin(p, track, name ? 'B' : 'E', name ? name : "", len, ts, out);
	kt_buf_putc(out, '}');
}

static void instant(struct kt_perfetto *p, const struct track *track, const char *name, size_t len,
		    const struct kt_record *rec, struct kt_buf *out)
{
	begin(p, track, 'i', name, len, rec->ts, out);
	kt_buf_puts(out, ",\"s\":\"t\"");
	end_with_fields(rec, out);
}

/* Android's B|pid|name, E, C|pid|name|value, and S or F|pid|name|cookie; else plain text. */
static void add_marker(struct kt_perfetto *p, struct track *track, const struct kt_cast *cast,
		       const struct kt_record *rec, struct kt_buf *out)
{
	char text[1024], *name = NULL, *last;
	size_t len = strcspn(kt_field_copy(cast->refs[0].field, rec, text, sizeof(text)), "\n");

	text[len] = '\0';
	if (len > 2 && text[1] == '|')
		name = strchr(text + 2, '|');
	last = name ? strrchr(++name, '|') : NULL;
	if (*text == 'E' && (!text[1] || text[1] == '|')) {
		nest(p, track, NULL, 0, rec->ts, out);
	} else if (*text == 'B' && name) {
		nest(p, track, name, strlen(name), rec->ts, out);
	} else if (last && strchr("CSF", *text)) {
		begin(p, track,
		      *text == 'C' ? 'C' :
		      *text == 'S' ? 'b' :
				     'e',
		      name, (size_t)(last - name), rec->ts, out);
		kt_buf_printf(out,
			      *text == 'C' ? ",\"args\":{\"value\":%lld}}" :
					     ",\"cat\":\"marker\",\"id2\":{\"local\":\"%lld\"}}",
			      strtoll(last + 1, NULL, 10));
	} else {
		instant(p, track, text, len, rec, out);
	}
}

static int add_switch(struct kt_perfetto *p, struct track *track, const struct kt_cast *cast,
		      const struct kt_record *rec, struct kt_buf *out)
{
	struct kt_record next = { .trace = rec->trace, .tid = (int)kt_cast_int(cast, 2, rec) };

	close_slice(p, track, rec->ts, rec, out);
	track->since = rec->ts;
	track->open = next.tid ? keep(p, kt_record_comm(&next)) : NULL;
	return next.tid && !track->open ? -ENOMEM : 0;
}

static int add_syscall(struct kt_perfetto *p, struct track *track, const struct kt_cast *cast,
		       const struct kt_record *rec, struct kt_buf *out)
{
	if (cast->role == KT_ROLE_SYS_EXIT) {
		close_slice(p, track, rec->ts, rec, out);
		return 0;
	}
	track->open = kt_cast_syscall(&p->roles, cast, rec);
	track->since = rec->ts;
	return track->open ? 0 : -ENOMEM;
}

static int add_entry(struct kt_perfetto *p, struct track *track, const struct kt_cast *cast,
		     const struct kt_record *rec, struct kt_buf *out)
{
	const char *name = kt_cast_name(&p->roles, cast, 0, rec);

	if (!name)
		return -ENOMEM;
	name = *name ? name : rec->event->name;
	nest(p, track, name, strlen(name), rec->ts, out);
	return 0;
}

static enum track_kind kind_of(enum kt_role role)
{
	if (role == KT_ROLE_SWITCH)
		return RUNNING;
	if (role == KT_ROLE_SYS_ENTER || role == KT_ROLE_SYS_EXIT)
		return SYSCALLS;
	if (role >= KT_ROLE_IRQ_ENTER && role <= KT_ROLE_VECTOR_EXIT)
		return INTERRUPTS;
	return role == KT_ROLE_FUNC_ENTER || role == KT_ROLE_FUNC_EXIT ? FUNCTIONS : EVENTS;
}

int kt_perfetto_add(struct kt_perfetto *p, const struct kt_record *rec, struct kt_buf *out)
{
	static const struct kt_cast loss;
	bool is_loss = rec->kind == KT_RECORD_LOST;
	const struct kt_cast *cast = is_loss ? &loss : kt_cast_of(&p->roles, rec->event);
	struct track *track = cast ? track_of(p, rec, kind_of(cast->role)) : NULL;
	const char *name = is_loss ? "events lost" : rec->event->name;

	if (!track)
		return -ENOMEM;
	p->last_ts = kt_max(p->last_ts, rec->ts);
	switch (cast->role) {
	case KT_ROLE_SWITCH:
		return add_switch(p, track, cast, rec, out);
	case KT_ROLE_SYS_ENTER:
	case KT_ROLE_SYS_EXIT:
		return add_syscall(p, track, cast, rec, out);
	case KT_ROLE_IRQ_ENTER:
	case KT_ROLE_SOFTIRQ_ENTER:
	case KT_ROLE_VECTOR_ENTER:
	case KT_ROLE_FUNC_ENTER:
		return add_entry(p, track, cast, rec, out);
	case KT_ROLE_IRQ_EXIT:
	case KT_ROLE_SOFTIRQ_EXIT:
	case KT_ROLE_VECTOR_EXIT:
	case KT_ROLE_FUNC_EXIT:
		nest(p, track, NULL, 0, rec->ts, out);
		return 0;
	case KT_ROLE_MARKER:
		add_marker(p, track, cast, rec, out);
		return 0;
	default:
		instant(p, track, name, strlen(name), rec, out);
		return 0;
	}
}

static void put_name(struct kt_perfetto *p, const struct track *track, const char *what,
		     const char *name, struct kt_buf *out)
{
	begin(p, track, 'M', what, strlen(what), 0, out);
	kt_buf_puts(out, ",\"args\":{\"name\":");
	kt_escape_json(out, name, strlen(name));
	kt_buf_puts(out, "}}");
}

void kt_perfetto_finish(struct kt_perfetto *p, struct kt_buf *out)
{
	static const char *const kinds[] = { " events", " system calls", " functions", "",
					     " interrupts" };
	struct kt_buf name KT_AUTO_BUF = { 0 };

	kt_map_for_each(&p->tracks, struct track, track) {
		close_slice(p, track, p->last_ts, NULL, out);
		while (track->depth)
			nest(p, track, NULL, 0, p->last_ts, out);
		name.len = 0;
		if (track->pid == CPUS_PID)
			kt_buf_printf(&name, "CPU %d%s", track->tid % ID_LIMIT, kinds[track->kind]);
		else if (track->kind != EVENTS)
			kt_buf_printf(&name, "%s-%d%s", track->name, track->tid % ID_LIMIT,
				      kinds[track->kind]);
		put_name(p, track, "thread_name", name.len ? kt_buf_str(&name) : track->name, out);
	}
	kt_map_for_each(&p->processes, const char *, process) {
		int pid = (int)kt_map_key_int(&p->processes, process);

		put_name(p, &(struct track){ pid, pid }, "process_name", *process, out);
	}
	kt_buf_puts(out, p->started ? "\n" : "{\"traceEvents\":[");
	kt_buf_puts(out, "],\"displayTimeUnit\":\"ns\"}\n");
}
