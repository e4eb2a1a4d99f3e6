#include "report/why/span/span.h"
#include "why.h"

#define DEFAULT_TOP 8

#define AT(member) offsetof(struct why_span_args, member)

const struct flag why_span_flags[] = {
	{ 0, "span", "PROBE[,END]",
	  "ask why some calls of PROBE were slow, or the times from PROBE to END", flag_string,
	  AT(probes) },
	{ 0, "slower", "TIME|p99", "which spans are slow: 5ms, p99.9 (p99)", flag_string,
	  AT(slower) },
	{ 0, "key", "FIELD[,FIELD]", "pair PROBE with END by this field, in any thread",
	  flag_string, AT(key) },
	{ 'F', "frequency", "HZ", "samples a second (499)", flag_count, AT(frequency) },
	{ 0, "top", "N", "how many causes to show (8; all in JSON and CSV)", flag_count, AT(top) },
	{ 0, "scoped", NULL, "trace other tasks' switches only where they meet the target",
	  flag_bool, AT(scoped), .option = "scoped" },
	{ 'i', "input", "FILE", "read a recording of spans instead of tracing", flag_bool,
	  AT(reads), .option = "input" },
	{ 0 },
};

static int configure(const struct why_args *args, struct kt_span_request *request,
		     const char **page, struct kt_err *err)
{
	const struct why_span_args *span = &args->span;
	const struct kt_plan *plan = cli_session->plan;
	int rc = cli_page_and_recording(&args->outputs, page, &request->recording, err);

	if (rc)
		return rc;
	if (!span->reads && (!span->probes || !*span->probes))
		return kt_mistake(err, "say what a span is, as in --span uprobe:./server:handle, "
				       "--span syscall:fsync or --span BEGIN,END");
	if (span->reads &&
	    (request->recording || span->frequency || span->scoped || plan->target.all))
		return kt_mistake(err,
				  "-i reads a recording, so -o can only name a page (.html), and "
				  "-a, -F and --scoped do not apply");
	if (cli_session->inputs.len > 1)
		return kt_mistake(err, "spans are read from one recording; give one -i");
	if (request->recording && kt_session_writes(cli_session, request->recording))
		return -ENOMEM;
	return span->slower ? kt_span_limit_parse(span->slower, &request->limit, err) : 0;
}

static int save_page(const struct kt_verdict *verdict, size_t top, const char *path,
		     struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { .doubts = kt_session_doubts(cli_session) };
	KT_AUTO_BUF struct kt_buf page = { 0 };

	kt_span_document(verdict, (struct kt_span_style){ true, top }, &doc);
	kt_span_page(verdict, &doc, &page);
	return cli_save(&page, path, err);
}

int why_span(const struct why_args *args, struct kt_err *err)
{
	const struct why_span_args *span = &args->span;
	struct kt_span_request request = { span->probes, span->key, .frequency = span->frequency };
	bool text = args->format == KT_FORMAT_TEXT;
	size_t top = span->top ?: DEFAULT_TOP;
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	struct kt_verdict verdict = { 0 };
	const char *page = NULL;
	struct kt_spans tally;
	int rc = configure(args, &request, &page, err) ?: kt_session_check(cli_session);

	kt_spans_init(&tally);
	rc = rc ?: kt_spans_observe(cli_session, &request, &tally);
	rc = rc ?: kt_verdict_reach(&verdict, &tally, request.limit, &cli_session->plan->log, err);
	if (!rc && page)
		rc = save_page(&verdict, top, page, err);
	if (!rc) {
		kt_span_document(&verdict, (struct kt_span_style){ text, text ? top : span->top },
				 &doc);
		rc = cli_print(&doc, args->format, err);
	}
	kt_verdict_fini(&verdict);
	kt_spans_fini(&tally);
	return rc;
}
