/* No word of a line of text is lost in its JSON. Other traces may be named as arguments. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>

#include "base/file.h"
#include "support/unit.h"
#include "trace/print/json.h"
#include "trace/text/span.h"
#include "trace/text/text.h"

#define MAX_FILE (16 << 20)

static glob_t files;

/* A number keeps the words that it was read from, such as 0x1f, 8,16 or O_RDONLY. */
static int add_spelling(void *out, const char *name, size_t len, const struct kt_value *value)
{
	if (value->type != KT_TYPE_STRING)
		kt_buf_add(out, value->bytes, value->len);
	for (size_t i = 0;
	     kt_span_ends((struct kt_text_span){ name, name + len }, "_val") && i < value->len; i++)
		kt_buf_printf(out, "%02x%c", (u8)value->bytes[i], value->bytes[i] ?: '.');
	kt_buf_putc(out, ' ');
	return 0;
}

/* What the known layouts write to say which value comes next, where its field has another name. */
static bool is_label(struct kt_text_span word)
{
	static const char labels[] =
		" NR CPU ns us work struct value grp res inner outer ts repeats "
		"start end ARRAY FAILED TO PARSE stack trace fault msr_read msr_write ";
	char padded[32];

	snprintf(padded, sizeof(padded), " %.*s ", (int)kt_span_len(word), word.p);
	return kt_span_len(word) < 16 && strstr(labels, padded);
}

static void expect_words(const char *path, const struct kt_buf *line, const struct kt_buf *kept)
{
	struct kt_text_span s = { line->data, line->data + line->len }, word;

	while (s.p < s.end) {
		for (word.p = s.p; s.p < s.end && kt_is_name_char(*s.p);)
			s.p++;
		word.end = s.p++;
		if (word.p < word.end && !is_label(word) &&
		    !memmem(kept->data, kept->len, word.p, kt_span_len(word)))
			fail_msg("%s: '%.*s' of\n%.*s\nis not in\n%.*s", path,
				 (int)kt_span_len(word), word.p, (int)line->len, line->data,
				 (int)kept->len, kept->data);
	}
}

/* What follows the columns. A graph's and perf's bodies are made up, so their lines are taken. */
static struct kt_text_span body_of(const struct kt_record *rec)
{
	const struct kt_text_line *line = kt_text_line(rec);
	struct kt_text_span s = { line->text, line->text + line->len };
	const char *data = rec->data;

	if (data >= s.p && data <= s.end)
		s.p = data;
	else
		s.p = kt_span_find(s, "|  ") ? memrchr(s.p, '|', line->len) :
		      kt_span_find(s, ": ")  ?:
					       s.end;
	return s;
}

static void check_text(const char *path, const struct kt_buf *text)
{
	KT_AUTO_BUF struct kt_buf line = { 0 };
	KT_AUTO_BUF struct kt_buf kept = { 0 };
	const struct kt_record *rec;
	struct kt_source *source;

	assert_int_equal(kt_text_open_memory(path, text->data, text->len, NULL, &source, NULL), 0);
	while (kt_source_next(source, &rec, NULL) > 0) {
		/* A leaf of a graph is two records, and only the first has the line. */
		if (rec->event && kt_text_line(rec)->len) {
			struct kt_text_span body = body_of(rec);

			if (line.len)
				expect_words(path, &line, &kept);
			line.len = kept.len = 0;
			kt_buf_add(&line, body.p, kt_span_len(body));
		}
		kt_record_json(rec, &kept);
		if (rec->event)
			kt_text_for_each_field(rec, add_spelling, &kept);
	}
	if (line.len)
		expect_words(path, &line, &kept);
	assert_true(kept.len);
	kt_source_close(source);
}

TEST(json_has_every_word_of_the_recorded_lines)
{
	for (size_t i = 0; i < files.gl_pathc; i++) {
		KT_AUTO_BUF struct kt_buf text = { 0 };

		assert_int_equal(kt_read_at(AT_FDCWD, files.gl_pathv[i], MAX_FILE, &text), 0);
		check_text(files.gl_pathv[i], &text);
	}
}

/* Puts a word that comes nowhere else at a blank of each event, as a later kernel might. */
static void add_words(const struct kt_buf *text, u64 *seed, struct kt_buf *out)
{
	static const char *const forms[] = { " w%uz", " w%uz 7", " w%uz=1", " (w%uz)", " fd=w%uz" };
	struct kt_text_span rest = { text->data, text->data + text->len };

	while (rest.p < rest.end) {
		struct kt_text_span line = { rest.p, kt_span_find(rest, "\n") ?: rest.end };
		const char *body = kt_span_find(line, ": "), *at = line.end;
		const char *form = forms[kt_random(seed) % ARRAY_SIZE(forms)],
			   *number = strchr(form, '%');

		if (body) {
			at = body + 1 + kt_random(seed) % (size_t)(line.end - body);
			while (at < line.end && *at != ' ')
				at++;
		}
		kt_buf_add(out, line.p, (size_t)(at - line.p));
		if (body)
			kt_buf_printf(out, "%.*s%u%s", (int)(number - form), form,
				      (u32)kt_random(seed), number + 2);
		kt_buf_add(out, at, (size_t)(line.end - at));
		kt_buf_putc(out, '\n');
		rest.p = line.end + (line.end < rest.end);
	}
	/* So that something is read, whatever became of the rest. */
	kt_buf_puts(out, "a-1 [000] 1.0: last: x=1\n");
}

TEST(json_has_any_word_that_is_added_to_them)
{
	u64 seed = 1;

	for (size_t i = 0; i < files.gl_pathc; i++) {
		KT_AUTO_BUF struct kt_buf text = { 0 };

		assert_int_equal(kt_read_at(AT_FDCWD, files.gl_pathv[i], MAX_FILE, &text), 0);
		for (size_t done = 0; done < (256 << 10); done += text.len) {
			KT_AUTO_BUF struct kt_buf changed = { 0 };

			add_words(&text, &seed, &changed);
			check_text(files.gl_pathv[i], &changed);
		}
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_has_every_word_of_the_recorded_lines),
		cmocka_unit_test(json_has_any_word_that_is_added_to_them),
	};
	int rc = glob("tests/fixtures/text/*.txt", 0, NULL, &files);

	for (int i = 1; !rc && i < argc; i++)
		rc = glob(argv[i], GLOB_APPEND, NULL, &files);
	rc = rc ?: cmocka_run_group_tests(tests, NULL, NULL);
	globfree(&files);
	return rc;
}
