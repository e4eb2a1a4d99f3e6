#include "trace/print/general/general.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/print/digits.h"
#include "trace/print/general/helper.h"

#define MAX_DEATHS 8
/* The helper limits its own CPU time. This is for one that something has stopped. */
#define PATIENCE_MS 60000

struct kt_general {
	bool all;
	int pid, fd, deaths;
	struct kt_exchange *exchange;
	struct kt_map sizes;   /* by trace: how much of it the helper's copy has */
	struct kt_map refused; /* events, by address */
	struct kt_map names;   /* by trace and address */
	struct kt_arena arena;
	struct kt_buf questions, *out;
	struct kt_buf rest; /* of @out, from the first question on */
};

static void start(struct kt_general *g)
{
	sigset_t all, old;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	g->pid = fork();
	if (!g->pid)
		kt_helper_serve(ends[1], g->exchange, g->all);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	close(ends[1]);
	g->fd = ends[0];
}

static void stop(struct kt_general *g)
{
	kt_closep(&g->fd);
	/* The program around libktrace may have reaped it, and then the id is another's. */
	if (g->pid > 0 && !waitpid(g->pid, NULL, WNOHANG)) {
		kill(g->pid, SIGKILL);
		while (waitpid(g->pid, NULL, 0) < 0 && errno == EINTR)
			continue;
	}
	g->pid = 0;
	g->fd = -1;
}

struct kt_general *kt_general_new(bool all)
{
	struct kt_general *g = calloc(1, sizeof(*g));

	if (!g)
		return NULL;
	*g = (struct kt_general){ all, .fd = -1, .sizes = KT_MAP(size_t), .refused = KT_MAP(char),
				  .names = KT_MAP(const char *) };
	g->exchange = mmap(NULL, sizeof(*g->exchange), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (g->exchange != MAP_FAILED)
		return g;
	free(g);
	return NULL;
}

void kt_general_free(struct kt_general *g)
{
	if (!g)
		return;
	stop(g);
	munmap(g->exchange, sizeof(*g->exchange));
	kt_map_fini(&g->sizes);
	kt_map_fini(&g->refused);
	kt_map_fini(&g->names);
	kt_arena_fini(&g->arena);
	kt_buf_fini(&g->questions);
	kt_buf_fini(&g->rest);
	free(g);
}

int kt_general_meet(struct kt_general *g, struct kt_trace *trace)
{
	size_t *known = kt_map_put_int(&g->sizes, (uintptr_t)trace);
	size_t size = 1 + trace->schema.events.len;
	const char *const notes[] = { KT_NOTE_KALLSYMS, KT_NOTE_PRINTK };

	if (!known)
		return -ENOMEM;
	/* A plugin may look up what the event's own format does not. */
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		if (g->all || kt_map_get_str(&trace->notes, notes[i]))
			size += !!kt_trace_note(trace, notes[i], NULL);
	if (*known != size)
		stop(g);
	*known = size;
	trace->helper_pid = g->pid;
	return 0;
}

/* False if the helper died on the way. */
static bool exchange(struct kt_general *g, const char *questions, size_t len)
{
	struct pollfd reply = { .events = POLLIN };
	char byte;
	int ready;

	g->exchange->nr_answers = 0;
	g->exchange->len = len;
	memcpy(g->exchange->questions, questions, len);
	if (!g->pid)
		start(g);
	reply.fd = g->fd;
	if (send(g->fd, "", 1, MSG_NOSIGNAL) != 1)
		return false;
	while ((ready = poll(&reply, 1, PATIENCE_MS)) < 0 && errno == EINTR)
		continue;
	return ready > 0 && read(g->fd, &byte, 1) == 1 && g->exchange->nr_answers;
}

static bool is_refused(const struct kt_general *g, const struct kt_event *event)
{
	return g->deaths >= MAX_DEATHS || kt_map_get_int(&g->refused, (uintptr_t)event);
}

static void put_compiled(const struct kt_record *rec, struct kt_buf *out)
{
	const struct kt_body_format *format = kt_format_of(rec->trace, rec->event, false);

	if (format)
		kt_format_run(format, rec, NULL, out);
	else
		out->failed = true;
}

/* Whether @text shows a newline or tab from one of the record's strings. */
static bool has_traced_break(const struct kt_record *rec, const char *text, size_t len)
{
	struct kt_value value;

	kt_vec_for_each(&rec->event->fields, field) {
		kt_field_value(*field, rec, &value);
		for (size_t i = 0; i < value.len && value.bytes[i]; i++) {
			if (value.bytes[i] != '\n' && value.bytes[i] != '\t')
				continue;
			if ((i || value.type == KT_TYPE_STRING) &&
			    memmem(text, len, value.bytes, i + 1))
				return true;
			break;
		}
	}
	return false;
}

static void put_answer(const struct kt_inquiry *q, const char *text, size_t len, struct kt_buf *out)
{
	struct kt_record rec = {
		.trace = q->trace, .event = q->event, .data = q->data, .size = q->size
	};

	if (len && text[len - 1] == '\n')
		len--;
	if (!text && !q->event)
		kt_format_function(q->trace, kt_load(q->data, sizeof(u64), false), out);
	else if (!text)
		put_compiled(&rec, out);
	else if (kt_plain_length(text, len) == len)
		kt_buf_add(out, text, len);
	else if (!q->event || has_traced_break(&rec, text, len))
		kt_escape_terminal(out, text, len);
	else
		kt_escape_lines(out, text, len);
}

/* Writes the answer to the question at *@at, with the output that follows it, and moves on. */
static void settle(struct kt_general *g, size_t *at, const char *text, size_t len)
{
	const struct kt_inquiry *first = (const void *)g->questions.data;
	const struct kt_inquiry *q = (const void *)(g->questions.data + *at), *next;
	size_t from = q->at - first->at, to = g->rest.len;

	put_answer(q, text, len, g->out);
	g->out->failed |= !text && !kt_map_put_int(&g->refused, (uintptr_t)q->event);
	*at += kt_inquiry_size(q->size);
	next = (const void *)(g->questions.data + *at);
	if (*at < g->questions.len)
		to = next->at - first->at;
	kt_buf_add(g->out, kt_buf_str(&g->rest) + from, to - from);
}

/* What the helper wrote is no more to be trusted than the trace. */
static void take_answers(struct kt_general *g, size_t *at)
{
	const char *text = g->exchange->answers, *end = text + sizeof(g->exchange->answers);

	for (u32 n = g->exchange->nr_answers; n && *at < g->questions.len && text < end; n--) {
		size_t len = strnlen(text, (size_t)(end - text));

		settle(g, at, len ? text + 1 : NULL, len ? len - 1 : 0);
		text += len + 1;
	}
}

void kt_general_fill(struct kt_general *g)
{
	const struct kt_inquiry *first = (const void *)g->questions.data;

	if (!g->questions.len)
		return;
	g->rest.len = 0;
	kt_buf_add(&g->rest, kt_buf_str(g->out) + first->at, g->out->len - first->at);
	g->out->failed |= g->rest.failed;
	g->out->len = first->at;
	for (size_t at = 0; at < g->questions.len && !g->out->failed;) {
		const struct kt_inquiry *q = (const void *)(g->questions.data + at);
		size_t len = 0;
		bool alive;

		/* Up to the next that it must not see again. */
		while (at + len < g->questions.len && !is_refused(g, q->event)) {
			len += kt_inquiry_size(q->size);
			q = (const void *)(g->questions.data + at + len);
		}
		if (!len) {
			settle(g, &at, NULL, 0);
			continue;
		}
		alive = exchange(g, g->questions.data + at, len);
		take_answers(g, &at);
		first->trace->helper_pid = alive ? g->pid : 0;
		if (alive)
			continue;
		stop(g);
		g->deaths++;
		if (at < g->questions.len)
			settle(g, &at, NULL, 0);
	}
	g->questions.len = 0;
}

bool kt_general_is_waiting(const struct kt_general *g)
{
	return g->questions.len;
}

/* With no event, @rec holds an address. */
static void ask(struct kt_general *g, const struct kt_record *rec, struct kt_buf *out)
{
	size_t size = kt_inquiry_size(rec->size);
	struct kt_inquiry *q;

	if (g->out != out || g->questions.len + size > KT_MAX_QUESTIONS)
		kt_general_fill(g);
	g->out = out;
	q = (void *)kt_buf_room(&g->questions, size);
	out->failed |= !q;
	if (!q)
		return;
	*q = (struct kt_inquiry){ rec->trace, rec->event, out->len, rec->size, rec->cpu };
	memcpy(q->data, rec->data, rec->size);
	g->questions.len += size;
}

void kt_general_ask(struct kt_general *g, const struct kt_record *rec, struct kt_buf *out)
{
	bool sound = rec->size <= KT_MAX_QUESTION && !is_refused(g, rec->event);
	struct kt_value value;

	/* One damaged record should not cost the event its text. */
	kt_vec_for_each(&rec->event->fields, field)
		sound = sound && kt_field_value(*field, rec, &value);
	if (sound)
		ask(g, rec, out);
	else
		put_compiled(rec, out);
}

void kt_general_function(struct kt_general *g, struct kt_trace *trace, u64 addr, struct kt_buf *out)
{
	const u64 key[] = { (uintptr_t)trace, addr };
	const char **name = kt_map_put(&g->names, key, sizeof(key));

	if (name && !*name) {
		KT_AUTO_BUF struct kt_buf text = { 0 };

		ask(g, &(struct kt_record){ .trace = trace, .data = &addr, .size = sizeof(addr) },
		    &text);
		kt_general_fill(g);
		g->out = NULL;
		*name = text.failed ? NULL : kt_arena_strdup(&g->arena, kt_buf_str(&text));
	}
	if (name && *name)
		kt_buf_puts(out, *name);
	else
		out->failed = true;
}
