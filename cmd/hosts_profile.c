/* Profiles of several hosts. Each recording is read alone, so that their tasks never meet. */
#include "hosts.h"
#include "report/fleet/graft.h"
#include "trace/stack/stacks.h"

#define TEXT_ROWS 5

int host_profiles_folder(kt_strings *outputs, const char **dir, struct kt_err *err)
{
	size_t kept = 0;

	kt_vec_for_each(outputs, path) {
		if (kt_calltree_writes(*path))
			outputs->items[kept++] = *path;
		else if (*dir)
			return kt_mistake(
				err,
				"-o can name one folder for the recordings, but '%s' is a second",
				*path);
		else
			*dir = *path;
	}
	outputs->len = kept;
	return 0;
}

static void warn_of_host(void *host, const char *message)
{
	kt_warn(&cli_log, "%s: %s", (const char *)host, message);
}

static int read_host(struct kt_session *session, const struct kt_host_file *file, bool is_saved,
		     const struct kt_profile_options *options, struct kt_calltree **tree)
{
	const struct kt_log quiet = { .doubts = &cli_session->doubts };
	int rc = kt_session_input(session, file->path);

	/* A host that was asked has cut out the period, and has told of its doubts. */
	if (is_saved)
		kt_session_on_warning(session, warn_of_host, (void *)file->host);
	if (!hosts_named())
		session->period = cli_session->period;
	rc = rc ?: kt_session_begin(session);
	rc = rc ?: kt_source_with_stacks(session->source, &session->source, &session->err);
	rc = rc ?: kt_profile_read(session->source, options, tree, &session->err);
	rc = kt_session_verdict(session, rc);
	kt_vec_for_each(&session->doubts.list, doubt)
		kt_doubt(&quiet, doubt->kind, "%s: %s", file->host, doubt->message);
	return rc;
}

static int add_host(struct host_profiles *hosts, size_t index,
		    const struct kt_profile_options *options, const struct kt_profile_view *view,
		    struct kt_calltree **whole, struct kt_err *err)
{
	const struct kt_host_file *file = &hosts->files.items[index];
	struct kt_profile_view own = { .format = view->format,
				       .by_total = view->by_total,
				       .top = view->top				     ?:
						      view->format == KT_FORMAT_TEXT ? TEXT_ROWS :
										       0 };
	struct kt_session *session = kt_session_new();
	struct kt_calltree *tree = NULL;
	int rc = session ? 0 : kt_nomem(err);

	if (!rc && read_host(session, file, hosts->are_saved, options, &tree)) {
		hosts->status = 1;
		hosts->parts[index].failure =
			kt_arena_strdup(&cli_arena, session->err.msg) ?: "out of memory";
		kt_host_doubt(&cli_session->plan->log, file->host, session->err.msg);
	} else if (!rc) {
		rc = kt_calltree_graft(whole, file->host, tree, session->source->trace, err);
		rc = rc ?: kt_profile_doc(tree, &own, &hosts->docs[index], err);
		hosts->parts[index].doc = &hosts->docs[index];
	}
	kt_calltree_free(tree);
	kt_session_free(session);
	return rc;
}

int host_profiles_read(struct host_profiles *hosts, const struct kt_profile_options *options,
		       const struct kt_profile_view *view, struct kt_calltree **tree,
		       struct kt_err *err)
{
	int rc = 0;

	hosts->parts = kt_arena_array(&cli_arena, hosts->files.len + 1, sizeof(*hosts->parts));
	hosts->docs = kt_arena_array(&cli_arena, hosts->files.len + 1, sizeof(*hosts->docs));
	if (!hosts->parts || !hosts->docs)
		return kt_nomem(err);
	for (size_t i = 0; !rc && i < hosts->files.len; i++) {
		const struct kt_host_file *file = &hosts->files.items[i];

		hosts->parts[i] = (struct kt_host_doc){ file->host, NULL, file->failure };
		if (!file->failure)
			rc = add_host(hosts, i, options, view, tree, err);
		else if (hosts->are_saved)
			kt_host_doubt(&cli_session->plan->log, file->host, file->failure);
	}
	if (cli_session->plan->strict && !kt_is_exact(&cli_session->doubts))
		hosts->status = hosts->status ?: 1;
	if (!rc && !*tree) {
		rc = kt_fail(err, -ENODATA, "no host gave a profile");
		err->mistake = hosts->status == 2;
	}
	return !rc && kt_calltree_finish(*tree) ? kt_nomem(err) : rc;
}

void host_profiles_doc(const struct host_profiles *hosts, struct kt_doc *doc)
{
	if (!hosts->parts)
		return;
	doc->doubts = &cli_session->doubts;
	kt_doc_combine(hosts->parts, hosts->files.len,
		       &(struct kt_combining){ .suffix = "_by_host" }, doc);
}

void host_profiles_fini(struct host_profiles *hosts)
{
	for (size_t i = 0; hosts->docs && i < hosts->files.len; i++)
		kt_doc_fini(&hosts->docs[i]);
	kt_vec_fini(&hosts->files);
}
