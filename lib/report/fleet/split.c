#include "report/fleet/split.h"

#include "report/fleet/combine.h"
#include "report/fleet/graft.h"
#include "trace/open.h"
#include "trace/stack/stacks.h"

/* A host that has no events for the view is named, unless none has any. */
int kt_analyse_hosts(const struct kt_view *view, const struct kt_analysis_options *options,
		     struct kt_source *source, struct kt_filter *filter, struct kt_doc *doc,
		     struct kt_err *err)
{
	struct kt_analysis_options whole = *options;
	KT_AUTO_FREE struct kt_host_doc *parts = NULL;
	KT_AUTO_FREE struct kt_doc *docs = NULL;
	size_t count, inputs, answered = 0;
	struct kt_loan loan;
	const char *host;
	int rc = 0, last = 0;

	if (!kt_source_spans_hosts(source))
		return kt_analyse(view, options, source, filter, doc, err);
	kt_source_traces(source, &inputs);
	parts = calloc(inputs, sizeof(*parts));
	docs = calloc(inputs, sizeof(*docs));
	if (!parts || !docs)
		return kt_nomem(err);
	whole.top = 0;
	for (count = 0; !rc && (host = kt_source_lend_host(source, count, &loan)); count++) {
		parts[count].host = host;
		last = kt_analyse(view, &whole, &loan.source, filter, &docs[count], err);
		answered += !last;
		if (!last)
			parts[count].doc = &docs[count];
		else if (last != -ENOMEM)
			parts[count].failure = kt_arena_strdup(&doc->arena, err->msg);
		if (last && !parts[count].failure)
			rc = kt_nomem(err);
	}
	if (!rc && answered) {
		kt_doc_combine(parts, count, &(struct kt_combining){ .top = options->top }, doc);
		*err = (struct kt_err){ 0 };
	}
	while (count--)
		kt_doc_fini(&docs[count]);
	return rc || answered ? rc : last;
}

static int add_host(struct kt_source *lent, const char *host,
		    const struct kt_profile_options *options, struct kt_calltree **whole,
		    struct kt_err *err)
{
	struct kt_calltree *tree = NULL;
	struct kt_source *stacks;
	int rc = kt_source_with_stacks(lent, &stacks, err);

	if (rc)
		return rc;
	rc = kt_profile_read(stacks, options, &tree, err);
	rc = rc ?: kt_calltree_graft(whole, host, tree, lent->trace, err);
	kt_calltree_free(tree);
	kt_source_close(stacks);
	return rc;
}

int kt_profile_export_hosts(struct kt_source *source, const struct kt_profile_options *options,
			    const char *path, struct kt_err *err)
{
	struct kt_profile_options timed = *options;
	struct kt_calltree *whole = NULL;
	struct kt_loan loan;
	const char *host;
	int rc = 0;

	if (kt_calltree_needs_one_host(path))
		return kt_mistake(
			err, "addresses differ between hosts; make %s from one host's recording",
			path);
	timed.timed |= kt_ends_with(path, ".html");
	for (size_t i = 0; !rc && (host = kt_source_lend_host(source, i, &loan)); i++)
		rc = add_host(&loan.source, host, &timed, &whole, err);
	if (!rc && (!whole || kt_calltree_finish(whole)))
		rc = kt_nomem(err);
	else if (!rc && !whole->nodes.items->total)
		rc = kt_fail(
			err, -ENODATA,
			"no host has stacks to put in %s; record with --stack or --ustack, or with `ktrace profile`",
			path);
	rc = rc ?: kt_calltree_write(whole, path, err);
	kt_calltree_free(whole);
	return rc;
}
