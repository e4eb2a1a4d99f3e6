/*
 * The reference in ktrace-script(7) is generated from the tables, and that in ktrace-library(7)
 * from the library's comments. This checks that they are current; `make manual` rewrites them.
 */
#include <ctype.h>
#include <stdio.h>

#include "base/embedded.h"
#include "base/file.h"
#include "script/check/unserved.h"
#include "script/front.h"
#include "support/unit.h"

#define START ".\\\" From here to the next such line, `make manual` writes the page.\n"
#define END ".\\\" The generated part ends here.\n"

/* As one line of roff text. A line of a comment loses its #. */
static void put_text(struct kt_buf *out, const char *text, size_t len)
{
	if (*text == '.' || *text == '\'')
		kt_buf_puts(out, "\\&");
	for (const char *end = text + len; text < end; text++) {
		if (*text == '\n') {
			text += strspn(text + 1, "# \t");
			kt_buf_putc(out, ' ');
		} else if (*text == '\\' || *text == '-') {
			kt_buf_puts(out, *text == '-' ? "\\-" : "\\e");
		} else {
			kt_buf_putc(out, *text);
		}
	}
	while (out->data[out->len - 1] == ' ')
		out->len--;
}

static void put_entry(struct kt_buf *out, const char *head, size_t head_len, const char *help,
		      size_t help_len)
{
	kt_buf_puts(out, ".TP\n\\fB");
	put_text(out, head, head_len);
	kt_buf_puts(out, "\\fR\n");
	put_text(out, help, help_len);
	kt_buf_putc(out, '\n');
}

static void put_title(struct kt_buf *out, const char *title, size_t len)
{
	kt_buf_printf(out, ".SS %.*s\n", (int)len, title);
}

/* The comment lines right above @item, or NULL. */
static const char *comment_above(const char *text, const char *item)
{
	const char *comment = NULL;

	while (item > text) {
		const char *line = memrchr(text, '\n', item - 1 - text);

		item = line ? line + 1 : text;
		if (*item != '#')
			break;
		comment = item;
	}
	return comment ? comment + strspn(comment, "# ") : NULL;
}

static void put_library(struct kt_buf *out, const struct kt_embedded *embedded, bool probes)
{
	struct kt_file file = { embedded->path, embedded->text };
	bool titled = false;

	for (struct kt_span span = { &file }; kt_next_item(&span);) {
		const char *item = file.text + span.offset, *name = strchr(item, ' ') + 1;
		const char *comment = comment_above(file.text, item),
			   *title = file.text + strspn(file.text, "# ");
		size_t len = strcspn(name, probes ? "={" : "{%=");
		char head[512];

		if (!comment || *name == '_' || kt_starts_with(item, "private ") ||
		    probes != kt_starts_with(item, "probe ") || (probes && name[len] != '='))
			continue;
		if (!titled)
			put_title(out, title, strcspn(title, "\n"));
		titled = true;
		snprintf(head, sizeof(head), "%s%.*s", *item == '@' ? "@" : "",
			 (int)(*item == 'g' ? strcspn(name, "=\n") : len), name);
		put_entry(out, head, strlen(head), comment, item - comment);
	}
}

static void put_libraries(struct kt_buf *out, bool probes)
{
	for (const struct kt_embedded *file = kt_embedded_files; file->path; file++)
		if (kt_starts_with(file->path, "scripts/lib/"))
			put_library(out, file, probes);
}

static void put_builtins(struct kt_buf *out, const struct kt_builtin_table *table)
{
	for (; table->rows; table++) {
		bool titled = false;

		for (const struct kt_builtin *row = table->rows; row->signature; row++) {
			if (!row->help)
				continue;
			if (!titled)
				put_title(out, table->title, strlen(table->title));
			titled = true;
			put_entry(out, row->signature, strlen(row->signature), row->help,
				  strlen(row->help));
		}
	}
}

static void put_reference(struct kt_buf *out)
{
	const struct kt_provider *row;

	kt_buf_puts(
		out,
		".SH PROBE POINTS\nS stands for a string, N for a number, and a word in capitals for a name or a wildcard.\n");
	for (size_t i = 0; (row = kt_provider_table(i)); i++)
		for (; row->pattern; row++)
			if (row->help)
				put_entry(out, row->pattern, strlen(row->pattern), row->help,
					  strlen(row->help));
	kt_buf_puts(
		out,
		".SH FUNCTIONS\nThe type after a function's name is that of its value. A ? marks an optional argument.\n");
	put_builtins(out, kt_pure_builtins);
	put_builtins(out, kt_trace_builtins);
}

static void put_unserved(struct kt_buf *out, enum kt_unserved_kind kind, const char *title)
{
	put_title(out, title, strlen(title));
	for (const struct kt_unserved *row = kt_unserved_names; row->names; row++) {
		char why[256];

		if (row->kind != kind)
			continue;
		snprintf(why, sizeof(why), "%s%c%s.", kind == KT_UNSERVED_FUNCTION ? "It " : "",
			 kind == KT_UNSERVED_FUNCTION ||
					 strcspn(row->why, ". ") < strcspn(row->why, " ") ?
				 *row->why :
				 toupper((u8)*row->why),
			 row->why + 1);
		put_entry(out, row->names, strlen(row->names), why, strlen(why));
	}
}

static void put_library_reference(struct kt_buf *out)
{
	kt_buf_puts(out, ".SH ALIASES\n");
	put_libraries(out, true);
	kt_buf_puts(out, ".SH FUNCTIONS, GLOBALS AND MACROS\n");
	put_libraries(out, false);
	kt_buf_puts(
		out,
		".SH WHAT CANNOT BE SERVED\n"
		"Each of these names gets an error with its reason before anything is traced.\n");
	put_unserved(out, KT_UNSERVED_POINT, "Probe points");
	put_unserved(out, KT_UNSERVED_VARIABLE, "Variables, as ALIAS:NAME");
	put_unserved(out, KT_UNSERVED_FUNCTION, "Functions");
}

static void check_page(const char *path, void (*put)(struct kt_buf *out))
{
	KT_AUTO_BUF struct kt_buf page = { 0 }, fresh = { 0 };
	struct kt_err err = { 0 };
	const char *start, *end;
	FILE *file;

	assert_ok(kt_read_file(path, 1 << 20, &page, &err), &err);
	start = strstr(kt_buf_str(&page), START);
	end = strstr(kt_buf_str(&page), END);
	assert_true(start && end);
	kt_buf_add(&fresh, page.data, start - page.data + strlen(START));
	put(&fresh);
	kt_buf_puts(&fresh, end);
	if (kt_streq(kt_buf_str(&fresh), page.data))
		return;
	if (!getenv("UPDATE_MANUAL"))
		fail_msg("%s is stale: run `make manual`", path);
	file = fopen(path, "we");
	assert_non_null(file);
	assert_true(fputs(fresh.data, file) >= 0);
	assert_int_equal(fclose(file), 0);
}

TEST(the_reference_is_current)
{
	check_page("man/ktrace-script.7", put_reference);
	check_page("man/ktrace-library.7", put_library_reference);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(the_reference_is_current) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
