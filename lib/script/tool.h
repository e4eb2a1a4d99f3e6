/*
 * Finding scripts, and reading the comment that heads a tool:
 *
 *	# fileslower: Which reads and writes are slow?
 *	#
 *	# Any lines of description.
 *	#
 *	# area: files
 *	# param: --min TIME=10ms  show only calls that take this long
 *	# param: --function FUNCTION  with no default, it must be given
 *	# needs: kprobes
 *	# example: ktrace run fileslower --min 1ms
 *
 * The script reads --min-size as @min_size, which is a literal wherever it stands, also in probe
 * points and %( %) conditions. Two spaces end the default, which may be empty.
 */
#ifndef KT_TOOL_H
#define KT_TOOL_H

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

#define KT_MAX_PARAMS 16
#define KT_MAX_EXAMPLES 8
#define KT_MAX_SCRIPT_BYTES ((size_t)1 << 20)

enum kt_param_kind {
	KT_PARAM_NUMBER, /* N */
	KT_PARAM_TIME,	 /* TIME, in nanoseconds */
	KT_PARAM_SIZE,	 /* SIZE, in bytes */
	/*
	 * FUNCTION, as a probe point that may take a suffix: vfs_* is kernel.function("vfs_*"),
	 * and libc:malloc or ./prog:main is process("libc").function("malloc").
	 */
	KT_PARAM_FUNCTION,
	KT_PARAM_CHOICE, /* one|two, a string */
	KT_PARAM_TEXT,	 /* any other word in capitals, a string */
};

struct kt_param {
	const char *name;  /* without its dashes */
	const char *value; /* "TIME" */
	enum kt_param_kind kind;
	const char *fallback; /* NULL if it is required; operands fill those in order too */
	const char *help;
};

/* Strings are "" where the header is silent. */
struct kt_tool {
	const char *name, *question, *description, *area, *needs;
	struct kt_param params[KT_MAX_PARAMS];
	const char *examples[KT_MAX_EXAMPLES];
	size_t nr_params, nr_examples;
};

static inline const char *kt_skip_bom(const char *text)
{
	return kt_starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
}

/* Any script will do: one without a header gives an empty tool. */
int kt_tool_parse(struct kt_arena *arena, const char *text, struct kt_tool *tool,
		  struct kt_err *err);
/* Appends what `ktrace run NAME --help` prints. */
void kt_tool_help(const struct kt_tool *tool, const char *name, struct kt_buf *out);

/* The text of shipped tool number @index, in order of name, and its name; NULL past the last. */
const char *kt_tool_shipped(size_t index, char *name, size_t size);

/* Reads the file @name, standard input for "-", or else the shipped tool NAME or NAME.kt. */
int kt_script_load(struct kt_arena *arena, const char *name, const char **text, struct kt_err *err);
/* False if @name means a tool, whatever files there are. */
bool kt_script_may_be_file(const char *name);

#endif
