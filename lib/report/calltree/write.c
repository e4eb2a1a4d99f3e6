/* Picks a call tree's file format by extension, and writes the simplest of them. */
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "report/calltree/formats.h"
#include "report/code/llvm.h"

static const struct format {
	const char *extension;
	void (*render)(const struct kt_calltree *tree, struct kt_buf *out);
	bool has_code;
	/* In place of @render, for a format that is made of code alone. */
	int (*of_samples)(const struct kt_code_samples *samples, struct kt_buf *out,
			  struct kt_err *err);
} formats[] = {
	{ ".svg", kt_calltree_svg },
	{ ".html", kt_calltree_html, true },
	{ ".folded", kt_calltree_folded },
	{ ".pb.gz", kt_calltree_pprof },
	{ ".callgrind", kt_calltree_callgrind },
	{ ".prof", NULL, true, kt_llvm_profile },
};

/* A semicolon would start another frame. */
static void put_frame(struct kt_buf *line, const char *name)
{
	size_t start = line->len;

	kt_escape_terminal(line, name, strlen(name));
	for (size_t i = start; i < line->len; i++)
		if (line->data[i] == ';')
			line->data[i] = ':';
}

void kt_calltree_folded(const struct kt_calltree *tree, struct kt_buf *out)
{
	KT_AUTO_FREE size_t *ends = calloc(tree->nodes.len, sizeof(*ends)); /* by depth */
	KT_AUTO_BUF struct kt_buf line = { 0 };

	for (u32 i = 0; ends && (i = kt_calltree_next(tree, i));) {
		const struct kt_call_node *node = &tree->nodes.items[i];
		u64 before = kt_calltree_before(tree, i).self;

		line.len = ends[node->depth - 1];
		if (node->parent)
			kt_buf_putc(&line, ';');
		put_frame(&line, tree->functions.items[node->function].name);
		ends[node->depth] = line.len;
		if (!node->self && !before)
			continue;
		kt_buf_add(out, line.data, line.len);
		if (tree->compared)
			kt_buf_printf(out, " %" PRIu64, before);
		kt_buf_printf(out, " %" PRIu64 "\n", node->self);
	}
	out->failed |= !ends || line.failed;
}

static const struct format *format_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (kt_ends_with(path, formats[i].extension))
			return &formats[i];
	/* KCachegrind lists the files whose names start so. */
	return kt_starts_with(basename(path), "callgrind.out") ? format_of(".callgrind") : NULL;
}

bool kt_calltree_writes(const char *path)
{
	return format_of(path);
}

bool kt_calltree_writes_code(const char *path)
{
	const struct format *format = format_of(path);

	return format && format->has_code;
}

int kt_calltree_write(const struct kt_calltree *tree, const char *path, struct kt_err *err)
{
	const struct format *format = format_of(path);
	KT_AUTO_BUF struct kt_buf out = { 0 };
	KT_AUTO_CLOSE int fd = -1;
	int rc;

	if (!format)
		return kt_mistake(
			err, "%s does not end in .prof, .callgrind, .svg, .html, .folded or .pb.gz",
			path);
	if (format->render)
		format->render(tree, &out);
	else if ((rc = format->of_samples(tree->samples, &out, err)))
		return rc;
	fd = kt_create_output(path, err);
	if (fd < 0)
		return fd;
	rc = kt_buf_flush(&out, fd);
	return rc ? kt_fail(err, rc, "cannot write %s: %s", path, strerror(-rc)) : 0;
}
