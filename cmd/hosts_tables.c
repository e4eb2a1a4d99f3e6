/* Prints what hosts send: text as it comes, and documents when each host has sent its next. */
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "hosts.h"
#include "remote.h"
#include "report/fleet/pack.h"

#define MAX_PIECE ((size_t)1 << 30)
#define MAX_HEAD 24
#define MAX_LINE ((size_t)1 << 20)
#define GARBLED "its result is garbled"

struct answer {
	struct kt_doc doc;
	struct kt_doubts doubts;
	struct answer *next;
};

struct inbox {
	struct answer *first, *last;
	struct kt_buf line; /* not yet ended */
};

struct collector {
	const struct hosts_question *question;
	struct kt_fleet fleet;
	struct inbox *inboxes;
	int fd;
	bool printed;
};

static int write_out(struct collector *c, struct kt_buf *out, struct kt_err *err)
{
	int rc;

	c->printed |= out->len;
	if (!c->question->output)
		return cli_flush(out, err);
	if (c->fd < 0 && (c->fd = kt_create_output(c->question->output, err)) < 0)
		return c->fd;
	rc = kt_buf_flush(out, c->fd);
	return rc ? kt_fail(err, rc, "cannot write to %s: %s", c->question->output, strerror(-rc)) :
		    0;
}

static void end_line(const struct kt_host *host, struct kt_buf *line, struct kt_buf *out)
{
	kt_buf_printf(out, "%s: ", host->name);
	kt_escape_lines(out, line->data, line->len);
	kt_buf_putc(out, '\n');
	out->failed |= line->failed;
	line->len = 0;
}

static void take_text(const struct kt_host *host, struct inbox *inbox, const char *text, size_t len,
		      struct kt_buf *out)
{
	for (const char *end = text + len; text < end;) {
		const char *newline = memchr(text, '\n', (size_t)(end - text));

		kt_buf_add(&inbox->line, text, (size_t)((newline ?: end) - text));
		if (newline || inbox->line.len > MAX_LINE)
			end_line(host, &inbox->line, out);
		text = newline ? newline + 1 : end;
	}
}

static void free_answer(struct answer *answer)
{
	kt_doc_fini(&answer->doc);
	kt_doubts_fini(&answer->doubts);
	free(answer);
}

static int take_doc(struct inbox *inbox, const char *bytes, size_t len)
{
	struct answer *answer = calloc(1, sizeof(*answer));
	int rc = answer ? kt_doc_unpack(bytes, len, &answer->doc, &answer->doubts) : -ENOMEM;

	if (rc && answer)
		free_answer(answer);
	if (rc)
		return rc;
	*(inbox->first ? &inbox->last->next : &inbox->first) = answer;
	inbox->last = answer;
	return 0;
}

static int take_pieces(struct kt_host *host, struct inbox *inbox, struct kt_buf *out)
{
	const char *at = kt_buf_str(&host->result), *end = at + host->result.len, *body;
	int rc = 0;

	while (!rc && (body = memchr(at, '\n', kt_min((size_t)(end - at), MAX_HEAD)))) {
		size_t len = strtoull(at + 1, NULL, 10);

		if (len > MAX_PIECE || (*at != REMOTE_TEXT && *at != REMOTE_DOC))
			return -EBADMSG;
		if (len > (size_t)(end - ++body))
			break;
		if (*at == REMOTE_TEXT)
			take_text(host, inbox, body, len, out);
		else
			rc = take_doc(inbox, body, len);
		at = body + len;
	}
	host->result.len = (size_t)(end - at);
	if (host->result.len && at != host->result.data)
		memmove(host->result.data, at, host->result.len);
	if (!rc && host->result.len && (host->ended || (!body && host->result.len >= MAX_HEAD)))
		return -EBADMSG;
	return rc;
}

static bool round_is_whole(const struct collector *c)
{
	bool any = false;

	for (size_t i = 0; i < c->fleet.hosts.len; i++) {
		const struct kt_host *host = &c->fleet.hosts.items[i];

		/* The last document of a run waits for the word on how that ended. */
		if (!host->ended && !(c->inboxes[i].first && c->question->interval_ns))
			return false;
		any |= !!c->inboxes[i].first;
	}
	return any;
}

static void add_doubts(const struct kt_host *host, const struct answer *answer,
		       struct kt_doubts *doubts)
{
	const struct kt_log log = { .doubts = doubts };

	if (host->failure)
		kt_doubt(&log, "hosts", "%s: %s", host->name, host->failure);
	for (size_t i = 0; answer && i < answer->doubts.list.len; i++)
		kt_doubt(&log, answer->doubts.list.items[i].kind, "%s: %s", host->name,
			 answer->doubts.list.items[i].message);
}

/* In text, a list of nothing but the hosts' names is noise. */
static void drop_bare_hosts(struct kt_doc *doc)
{
	struct kt_table **tables = doc->tables.items;

	for (size_t i = 1; i < tables[0]->nr_columns; i++)
		if (!(tables[0]->columns[i].flags & KT_COL_DATA_ONLY))
			return;
	kt_vec_for_each(&tables[0]->rows, row)
		if ((*row)->detail)
			return;
	kt_vec_fini(&tables[0]->rows);
	memmove(tables, tables + 1, --doc->tables.len * sizeof(struct kt_table *));
}

static int render_round(struct collector *c, struct kt_buf *out, struct kt_err *err)
{
	KT_AUTO_FREE struct kt_host_doc *parts = calloc(c->fleet.hosts.len, sizeof(*parts));
	KT_CLEANUP(kt_doubts_fini) struct kt_doubts doubts = { 0 };
	struct kt_style style = { .colour = !c->question->output && cli_colour() };
	enum kt_format format = c->question->format;
	KT_AUTO_DOC struct kt_doc doc = { .doubts = &doubts };

	if (!parts)
		return kt_nomem(err);
	for (size_t i = 0; i < c->fleet.hosts.len; i++) {
		const struct kt_host *host = &c->fleet.hosts.items[i];
		const struct answer *answer = c->inboxes[i].first;

		parts[i] = (struct kt_host_doc){ host->name, answer ? &answer->doc : NULL,
						 host->failure };
		add_doubts(host, answer, &doubts);
	}
	kt_doc_combine(parts, c->fleet.hosts.len, &c->question->combining, &doc);
	for (struct inbox *inbox = c->inboxes; inbox < c->inboxes + c->fleet.hosts.len; inbox++) {
		struct answer *done = inbox->first;

		if (done) {
			inbox->first = done->next;
			free_answer(done);
		}
	}
	if (!doc.failed && format == KT_FORMAT_TEXT)
		drop_bare_hosts(&doc);
	if (doc.tables.len && (c->printed || out->len) && format != KT_FORMAT_JSON)
		kt_buf_putc(out, '\n');
	return kt_doc_render(&doc, format, &style, out, err);
}

static int on_news(void *ctx, struct kt_host *host, struct kt_err *err)
{
	struct collector *c = ctx;
	KT_AUTO_BUF struct kt_buf out = { 0 };
	struct inbox *inbox;
	int rc;

	c->inboxes = c->inboxes ?: calloc(c->fleet.hosts.len, sizeof(*c->inboxes));
	if (!c->inboxes)
		return kt_nomem(err);
	inbox = &c->inboxes[host - c->fleet.hosts.items];
	rc = take_pieces(host, inbox, &out);
	if (rc == -ENOMEM)
		return kt_nomem(err);
	if (rc) {
		host->result.len = 0;
		kt_host_drop(host, GARBLED);
	}
	if (host->ended && inbox->line.len)
		end_line(host, &inbox->line, &out);
	if (host->ended && host->failure)
		kt_warn(&cli_log, "%s: %s", host->name, host->failure);
	for (rc = 0; !rc && round_is_whole(c);)
		rc = render_round(c, &out, err);
	return rc || !out.len ? rc : write_out(c, &out, err);
}

int hosts_answer(const struct cli *cli, const struct hosts_question *question, struct kt_err *err)
{
	struct collector c = {
		question,
		{ .interval_ns = question->interval_ns, .on_news = on_news, .ctx = &c },
		.fd = -1
	};
	int rc = question->output ? kt_session_check_output(cli_session, question->output) : 0;

	rc = rc ?: hosts_run(cli, &c.fleet, question->script, err);
	if (!rc && question->output && c.fd < 0)
		rc = write_out(&c, &(struct kt_buf){ 0 }, err);
	for (size_t i = 0; c.inboxes && i < c.fleet.hosts.len; i++) {
		for (struct answer *it = c.inboxes[i].first, *next; it; it = next) {
			next = it->next;
			free_answer(it);
		}
		kt_buf_fini(&c.inboxes[i].line);
	}
	free(c.inboxes);
	kt_fleet_fini(&c.fleet);
	kt_closep(&c.fd);
	return rc;
}
