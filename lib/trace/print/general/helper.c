#include "trace/print/general/helper.h"

#include <grp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#include "base/file.h"

#define NOBODY 65534
/* Reading past a record should fault, and not print what happens to lie there. */
#define GUARD_SIZE (1 << 20)
#define SLACK 8
/* CPU time: it is earned by the byte, and only so much can be saved up. */
#define US_PER_BYTE 5
#define MAX_SAVED_US UINT64_C(2000000)

struct handle {
	struct tep_handle *tep;
	bool has_notes;
};

struct helper {
	bool all;
	struct kt_map handles; /* by trace */
	struct kt_map events;  /* by address, to whether the library prints it */
	struct trace_seq text;
	char *guard;
};

static void *must(void *pointer)
{
	if (!pointer || pointer == MAP_FAILED)
		_exit(1);
	return pointer;
}

/* SIGPROF ends the process when the time is used up. */
static void allow(u64 us)
{
	struct itimerval timer = { .it_value = { (time_t)(us / 1000000), (long)(us % 1000000) } };

	setitimer(ITIMER_PROF, &timer, NULL);
}

static void earn(size_t bytes)
{
	struct itimerval left;

	getitimer(ITIMER_PROF, &left);
	allow(kt_min(MAX_SAVED_US, (u64)left.it_value.tv_sec * 1000000 +
					   (u64)left.it_value.tv_usec + bytes * US_PER_BYTE));
}

static struct handle *handle_of(struct helper *h, const struct kt_trace *trace)
{
	struct handle *handle = must(kt_map_put_int(&h->handles, (uintptr_t)trace));
	bool big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

	if (handle->tep)
		return handle;
	handle->tep = must(tep_alloc());
	tep_set_local_bigendian(handle->tep, big);
	tep_set_file_bigendian(handle->tep, big != trace->schema.swap);
	tep_set_long_size(handle->tep, trace->schema.long_size);
	tep_set_page_size(handle->tep, (int)trace->page_size);
	tep_set_cpus(handle->tep, trace->nr_cpus);
	tep_load_plugins(handle->tep);
	return handle;
}

static void load_notes(struct handle *handle, struct kt_trace *trace)
{
	size_t kallsyms_len, printk_len;
	const char *kallsyms, *printk;

	trace->load_note = NULL; /* its descriptors are closed */
	kallsyms = kt_trace_note(trace, KT_NOTE_KALLSYMS, &kallsyms_len);
	printk = kt_trace_note(trace, KT_NOTE_PRINTK, &printk_len);
	allow(MAX_SAVED_US + (kallsyms_len + printk_len) * US_PER_BYTE);
	if (kallsyms)
		tep_parse_kallsyms(handle->tep, kallsyms);
	if (printk)
		tep_parse_printk_formats(handle->tep, printk);
	tep_find_function(handle->tep, 0); /* the first search sorts them */
	allow(MAX_SAVED_US);
	handle->has_notes = true;
}

static bool can_print(struct helper *h, struct tep_handle *tep, const struct kt_event *event)
{
	bool *can = kt_map_get_int(&h->events, (uintptr_t)event);
	struct tep_event *parsed;

	if (can)
		return *can;
	can = must(kt_map_put_int(&h->events, (uintptr_t)event));
	tep_parse_event(tep, event->format, event->format_len, event->system);
	parsed = tep_find_event(tep, event->id);
	*can = parsed && (h->all || parsed->handler || !(parsed->flags & TEP_EVENT_FL_FAILED));
	return *can;
}

static void print(struct helper *h, const struct kt_inquiry *q)
{
	struct handle *handle = handle_of(h, q->trace);
	char *data = h->guard - kt_align(q->size + SLACK, SLACK);
	struct tep_record record = { .data = data, .size = (int)q->size, .cpu = q->cpu };
	unsigned long long addr;
	const char *name;

	if (q->event && !can_print(h, handle->tep, q->event))
		return;
	if (!handle->has_notes)
		load_notes(handle, q->trace);
	trace_seq_putc(&h->text, '+');
	if (q->event) {
		memset(mempcpy(data, q->data, q->size), 0, (size_t)(h->guard - data) - q->size);
		tep_print_event(handle->tep, &h->text, &record, "%s", TEP_PRINT_INFO);
		return;
	}
	memcpy(&addr, q->data, sizeof(addr));
	name = tep_find_function(handle->tep, addr);
	if (name)
		trace_seq_puts(&h->text, name);
	else
		trace_seq_printf(&h->text, "%llx", addr);
}

static void answer(struct helper *h, struct kt_exchange *exchange)
{
	char *to = exchange->answers, *end = to + sizeof(exchange->answers);

	for (size_t at = 0; at < exchange->len; exchange->nr_answers++) {
		const struct kt_inquiry *q = (const void *)(exchange->questions + at);

		if ((size_t)(end - to) < KT_ANSWER_ROOM(q->size))
			return;
		trace_seq_reset(&h->text);
		print(h, q);
		trace_seq_terminate(&h->text);
		to = stpcpy(to, h->text.len < KT_ANSWER_ROOM(q->size) ? h->text.buffer : "") + 1;
		at += kt_inquiry_size(q->size);
	}
}

/* Leaves it no terminal, no core file, no descriptor but @fd as 0, and not root. */
static void isolate(int fd)
{
	sigset_t none;

	setsid();
	prctl(PR_SET_NAME, "ktrace-print");
	dup2(fd, 0);
	kt_close_from(1);
	/* The library would load plugins from $HOME and $TRACEEVENT_PLUGIN_DIR. */
	environ = NULL;
	/* A user namespace may have no such user; root there is not the machine's. */
	if (!geteuid() && !setgroups(0, NULL) && !setgid(NOBODY) && setuid(NOBODY))
		_exit(1);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_DUMPABLE, 0);
	for (int sig = 1; sig < NSIG; sig++)
		signal(sig, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void kt_helper_serve(int fd, struct kt_exchange *exchange, bool all)
{
	struct helper h = { all, KT_MAP(struct handle), KT_MAP(bool) };
	const size_t room = 2 * (size_t)KT_MAX_QUESTION;
	char byte;

	isolate(fd);
	h.guard = must(mmap(NULL, room + GUARD_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	h.guard += room;
	mprotect(h.guard, GUARD_SIZE, PROT_NONE);
	tep_set_loglevel(TEP_LOG_NONE);
	trace_seq_init(&h.text);
	allow(MAX_SAVED_US);
	while (read(0, &byte, 1) == 1) {
		earn(exchange->len);
		answer(&h, exchange);
		if (write(0, &byte, 1) != 1)
			break;
	}
	_exit(0);
}
