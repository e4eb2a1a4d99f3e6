#include "script/tool.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/words.h"

#define WORD "abcdefghijklmnopqrstuvwxyz0123456789_-"
#define PARAM_FORM "--name KIND[=DEFAULT]  help"

static enum kt_param_kind kind_of(const char *value)
{
	static const char *const names[] = { "N", "TIME", "SIZE", "FUNCTION" };
	int kind = kt_word_index(value, names);

	if (kind >= 0)
		return kind;
	return strchr(value, '|') ? KT_PARAM_CHOICE : KT_PARAM_TEXT;
}

/* Cuts @line, which follows "param: --", into the parameter's strings. */
static int parse_param(char *line, struct kt_tool *tool, struct kt_err *err)
{
	struct kt_param *param = &tool->params[tool->nr_params];
	size_t len = strspn(line, WORD);
	char *value = line + len + strspn(line + len, " \t"), *help, *equals;

	if (tool->nr_params == KT_MAX_PARAMS)
		return kt_mistake(err, "a script has at most %d parameters", KT_MAX_PARAMS);
	if (!islower((u8)*line) || value == line + len || !*value)
		return kt_mistake(err,
				  "'param: --%s' in the header is not of the form '" PARAM_FORM "'",
				  line);
	line[len] = '\0';
	equals = value + strcspn(value, "= \t");
	help = *equals == '=' ? strstr(equals, "  ") : equals;
	if (!help)
		help = equals + strcspn(equals, " \t");
	*param = (struct kt_param){ line, value, .fallback = *equals == '=' ? equals + 1 : NULL,
				    help + strspn(help, " \t") };
	*equals = *help = '\0';
	param->kind = kind_of(value);
	for (size_t i = 0; i < tool->nr_params; i++)
		if (kt_streq(tool->params[i].name, line))
			return kt_mistake(err, "the header names the parameter --%s twice", line);
	tool->nr_params++;
	return 0;
}

static char *after_key(char *line, const char *key)
{
	if (!kt_starts_with(line, key) || line[strlen(key)] != ':')
		return NULL;
	line += strlen(key) + 1;
	return line + strspn(line, " \t");
}

static int parse_line(char *line, struct kt_tool *tool, struct kt_buf *description,
		      struct kt_err *err)
{
	size_t word = strspn(line, WORD ".");
	char *rest;

	if ((rest = after_key(line, "param")) && kt_starts_with(rest, "--"))
		return parse_param(rest + 2, tool, err);
	if ((rest = after_key(line, "area"))) {
		tool->area = rest;
	} else if ((rest = after_key(line, "needs"))) {
		tool->needs = rest;
	} else if ((rest = after_key(line, "example"))) {
		if (tool->nr_examples < KT_MAX_EXAMPLES)
			tool->examples[tool->nr_examples++] = rest;
	} else if (!*tool->name && !description->len && word && kt_starts_with(line + word, ": ")) {
		line[word] = '\0';
		tool->name = line;
		tool->question = line + word + 2;
	} else if (*line || description->len) {
		kt_buf_printf(description, "%s\n", line);
	}
	return 0;
}

int kt_tool_parse(struct kt_arena *arena, const char *text, struct kt_tool *tool,
		  struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf description = { 0 };
	int rc = 0;

	*tool = (struct kt_tool){ "", "", "", "", "" };
	for (text = kt_skip_bom(text); !rc && *(text += strspn(text, " \t\r\n")) == '#';) {
		size_t len = strcspn(text, "\n");
		char *line = kt_arena_dup(arena, text, len);

		if (!line)
			return kt_nomem(err);
		text += len;
		while (isspace((u8)line[len - 1]))
			line[--len] = '\0';
		if (line[1] != '!')
			rc = parse_line(line + 1 + strspn(line + 1, " \t"), tool, &description,
					err);
	}
	while (description.len && description.data[description.len - 1] == '\n')
		description.len--;
	tool->description = kt_arena_dup(arena, description.data, description.len);
	return tool->description ? rc : kt_nomem(err);
}

void kt_tool_help(const struct kt_tool *tool, const char *name, struct kt_buf *out)
{
	const struct kt_param *end = tool->params + tool->nr_params;
	int width = 0;

	kt_buf_printf(out, "usage: ktrace run %s", name);
	for (const struct kt_param *p = tool->params; p < end; p++) {
		kt_buf_printf(out, p->fallback ? " [--%s %s]" : " [--%s] %s", p->name, p->value);
		width = kt_max(width, (int)(strlen(p->name) + strlen(p->value)));
	}
	kt_buf_puts(out, " [FLAG...]\n");
	if (*tool->question)
		kt_buf_printf(out, "\n%s\n", tool->question);
	if (*tool->description)
		kt_buf_printf(out, "\n%s\n", tool->description);
	if (tool->nr_params)
		kt_buf_puts(out, "\nParameters:\n");
	for (const struct kt_param *p = tool->params; p < end; p++) {
		kt_buf_printf(out, "  --%s %-*s  %s", p->name, width - (int)strlen(p->name),
			      p->value, p->help);
		if (p->fallback && *p->fallback)
			kt_buf_printf(out, " (default %s)", p->fallback);
		kt_buf_putc(out, '\n');
	}
	if (*tool->needs)
		kt_buf_printf(out, "\nNeeds: %s\n", tool->needs);
	for (size_t i = 0; i < tool->nr_examples; i++)
		kt_buf_printf(out, "%s  %s\n", i ? "" : "\nExamples:\n", tool->examples[i]);
	kt_buf_puts(out, "\n'ktrace run --help' lists the flags.\n");
}

const char *kt_tool_shipped(size_t index, char *name, size_t size)
{
	for (const struct kt_embedded *file = kt_embedded_files; file->path; file++) {
		const char *base = strchr(file->path, '/') + 1;

		if (!kt_starts_with(file->path, "scripts/") || strchr(base, '/') || index--)
			continue;
		snprintf(name, size, "%.*s", (int)(strlen(base) - strlen(".kt")), base);
		return file->text;
	}
	return NULL;
}

static const char *find_shipped(const char *name, struct kt_suggest *near)
{
	char shipped[KT_SUGGEST_NAME_MAX];
	const char *text;

	for (size_t i = 0; (text = kt_tool_shipped(i, shipped, sizeof(shipped))); i++) {
		const char *rest = kt_starts_with(name, shipped) ? name + strlen(shipped) : NULL;

		if (rest && (!*rest || kt_streq(rest, ".kt")))
			return text;
		kt_suggest_offer(near, shipped);
	}
	return NULL;
}

static int read_script(struct kt_arena *arena, int fd, const char *name, const char **text,
		       struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf data = { 0 };
	int rc = kt_read_fd(fd, KT_MAX_SCRIPT_BYTES, &data);

	if (rc == -EFBIG)
		return kt_mistake(err, "%s is over %s, the limit for a script", name,
				  kt_size_text(KT_MAX_SCRIPT_BYTES).s);
	if (rc)
		return kt_mistake(err, "cannot read %s: %s", name, strerror(-rc));
	if (data.len >= 2 &&
	    (!memcmp(data.data, "\xff\xfe", 2) || !memcmp(data.data, "\xfe\xff", 2)))
		return kt_mistake(err, "%s is in UTF-16; save it as UTF-8", name);
	if (data.len && memchr(data.data, '\0', data.len))
		return kt_mistake(err, "%s is not a script: it holds NUL bytes", name);
	/* A lone CR ends a line too, or a comment would swallow the rest of the file. */
	for (size_t i = 0; i < data.len; i++)
		if (data.data[i] == '\r' && (i + 1 == data.len || data.data[i + 1] != '\n'))
			data.data[i] = '\n';
	*text = kt_arena_dup(arena, data.data, data.len);
	if (!*text)
		return kt_nomem(err);
	*text = kt_skip_bom(*text);
	return 0;
}

/* A bare name is the tool, even beside a program or a folder of that name. */
bool kt_script_may_be_file(const char *name)
{
	return kt_ends_with(name, ".kt") ||
	       !find_shipped(name, &(struct kt_suggest){ .wanted = name });
}

int kt_script_load(struct kt_arena *arena, const char *name, const char **text, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = name };
	const char *shipped = find_shipped(name, &near);
	KT_AUTO_CLOSE int fd = -1;

	if (kt_streq(name, "-"))
		return read_script(arena, STDIN_FILENO, "standard input", text, err);
	if (kt_script_may_be_file(name))
		fd = open(name, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		return read_script(arena, fd, name, text, err);
	*text = shipped;
	if (shipped)
		return 0;
	if (errno != ENOENT && errno != ENAMETOOLONG)
		return kt_mistake(err, "cannot open %s: %s", name, strerror(errno));
	kt_err_set(err, true, "there is no script file or tool '%s'", name);
	if (strchr(name, '{'))
		kt_err_append(err, "; the text of a script goes after -e");
	else if (!kt_suggest_append(&near, err))
		kt_err_append(err, "; 'ktrace list --scripts' lists the tools");
	return -ENOENT;
}
