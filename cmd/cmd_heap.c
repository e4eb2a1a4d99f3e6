/* ktrace heap: who allocates, who holds the peak, and what is never freed. */
#include <unistd.h>

#include "capture/preload/preload.h"
#include "options.h"
#include "plan/heap/allocator.h"
#include "plan/heap/preload.h"
#include "report/heap/heap.h"
#include "trace/stack/stacks.h"

#define DEFAULT_ROWS 5
#define DEFAULT_STACK_BYTES (8 << 10)

struct args {
	kt_strings outputs, allocators;
	const char *by, *format;
	u64 top, stack_bytes;
	bool probes, preload;
};

#define AT(member) offsetof(struct args, member)

static const struct flag flags[] = {
	{ 'o', "output", "FILE",
	  "write a .svg, .html, .folded, .pb.gz, .dat or massif.out; may be repeated", flag_strings,
	  AT(outputs) },
	{ 'i', "input", "FILE", "report on this recording instead of making one" },
	{ 0, "by", "allocated|allocations|peak|leaked|temporary|reallocs",
	  "what flame graphs weigh, and sites are ordered by", flag_string, AT(by) },
	{ 'n', "top", "N", "rows in a list; 5 in text, else all", flag_count, AT(top) },
	{ 0, "probes", NULL, "record by uprobes, which is slower and needs root", flag_bool,
	  AT(probes) },
	{ 0, "preload", NULL, "record from inside the command, even if some may be missed",
	  flag_bool, AT(preload) },
	{ 0, "allocator", "FILE", "also probe the allocator of this program or library",
	  flag_strings, AT(allocators) },
	{ 0, "stack-size", "SIZE", "how much of each stack to copy; 8k", flag_size,
	  AT(stack_bytes) },
	{ 0, "format", "text|json|csv", "how to print the tables", flag_string, AT(format) },
	{ 0 },
};

static int sort_outputs(const struct args *args, struct kt_err *err)
{
	const char **recording = &cli_session->plan->output;

	kt_vec_for_each(&args->outputs, path) {
		if (kt_calltree_writes(*path) || kt_massif_writes(*path)) {
			if (kt_session_writes(cli_session, *path))
				return -ENOMEM;
			continue;
		}
		if (!kt_ends_with(*path, ".dat") || *recording || cli_session->inputs.len)
			return kt_mistake(
				err,
				"cannot write '%s': give .svg, .html, .folded, .pb.gz or massif.out files, and one .dat when recording",
				*path);
		*recording = *path;
	}
	return 0;
}

/* NULL to preload. Without root, probes are no way out for what the command may start later. */
static const char *reason_to_probe(const struct args *args, struct kt_plan *plan)
{
	if (args->probes)
		return "--probes was given";
	if (args->allocators.len || args->stack_bytes)
		return args->stack_bytes ? "--stack-size was given" : "--allocator was given";
	return kt_preload_obstacle(plan, !args->preload && !geteuid());
}

static int make_plan(const struct args *args, struct kt_plan *plan, struct kt_heap *heap,
		     struct kt_err *err)
{
	const char *why;

	if (!kt_plan_is_scoped(plan))
		return kt_mistake(
			err,
			"a heap profile is of one program: give a command after --, a process with -x, or a recording with -i");
	why = reason_to_probe(args, plan);
	if (why && args->preload)
		return kt_mistake(err, "cannot use --preload, since %s", why);
	heap->unprobed.preloaded = !why;
	if (!why)
		return 0;
	if (!args->probes)
		cli_note("recording by probes, since %s", why);
	plan->ustack_bytes = (u32)kt_min(args->stack_bytes ?: DEFAULT_STACK_BYTES, UINT16_MAX);
	return kt_plan_heap(plan, &args->allocators, &heap->unprobed.probed, err);
}

/* The command is forked as the session opens. */
static int open_preloaded(struct kt_session *session, struct kt_preload *preload,
			  struct kt_err *err)
{
	int rc = kt_preload_open(preload, session->plan->buffer_bytes, err);
	char **own = environ;

	if (rc)
		return rc;
	environ = preload->env;
	rc = kt_session_open(session);
	environ = own;
	return rc ?: kt_preload_stream(preload, session->plan, session->capture, err);
}

static int write_output(const struct kt_heap *heap, const char *path, struct kt_err *err)
{
	const char *const *argv = cli_session->plan->target.argv;
	KT_AUTO_BUF struct kt_buf command = { 0 };

	if (kt_calltree_writes(path))
		return kt_calltree_write(heap->tree, path, err);
	for (; argv && *argv; argv++)
		kt_buf_printf(&command, "%s%s", command.len ? " " : "", *argv);
	if (!command.len)
		kt_buf_puts(&command,
			    cli_session->inputs.len ? cli_session->inputs.items[0] : "(attached)");
	return kt_massif_write(heap, kt_buf_str(&command), path, err);
}

static int report(const struct args *args, struct kt_heap *heap, enum kt_format format,
		  enum kt_heap_measure by, struct kt_err *err)
{
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	int rc = cli_session->writes.len && kt_heap_weigh(heap, by) ? kt_nomem(err) : 0, printed;

	kt_vec_for_each(&cli_session->writes, path)
		rc = rc ?: write_output(heap, *path, err);
	/* The tables come even if a file could not be written, so that the run is not wasted. */
	kt_heap_doc(heap, &doc, format, by,
		    args->top ?: (format == KT_FORMAT_TEXT ? DEFAULT_ROWS : 0));
	printed = cli_print(&doc, format, rc ? NULL : err);
	return rc ?: printed;
}

static int run(void *data, const struct cli *cli, struct kt_err *err)
{
	KT_CLEANUP(kt_heap_fini) struct kt_heap heap = { 0 };
	KT_CLEANUP(kt_preload_fini) struct kt_preload preload = KT_PRELOAD_INIT;
	const struct args *args = data;
	struct kt_session *session = cli_session;
	enum kt_heap_measure by;
	enum kt_format format;
	int rc = kt_format_parse(args->format, &format, err);

	(void)cli;
	rc = rc ?: kt_heap_measure_parse(args->by, &by, err);
	rc = rc ?: sort_outputs(args, err);
	heap.tables_only = !session->writes.len;
	if (!rc && !session->inputs.len)
		rc = make_plan(args, session->plan, &heap, err);
	if (!rc && heap.unprobed.preloaded)
		rc = open_preloaded(session, &preload, err);
	rc = rc ?: kt_session_begin(session);
	if (!rc && (!preload.ring || session->plan->output))
		rc = kt_source_with_stacks(session->source, &session->source, err);
	rc = rc ?: kt_heap_read(&heap, session->source, err);
	return kt_session_end(session, rc) ?: report(args, &heap, format, by, err);
}

const struct command cmd_heap = {
	.name = "heap",
	.summary = "show who allocates memory, who holds the peak, and what is never freed",
	.usage = "[FLAG...] [-- COMMAND ARG... | -x PID | -i FILE]",
	.examples = "ktrace heap -- ./server --once\n"
		    "ktrace heap --by leaked -o leaks.svg -o heap.dat -x 1234 -d 30\n"
		    "ktrace heap -i heap.dat --format json\n",
	.groups = { { flags, 0 }, { run_flags }, { period_flags } },
	.args_size = sizeof(struct args),
	.operands_start_command = true,
	.run = run,
};
