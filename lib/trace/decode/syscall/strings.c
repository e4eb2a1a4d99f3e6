#include "trace/decode/syscall/strings.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/escape.h"
#include "trace/decode/syscall/names.h"

#define INLINE_DEFAULT 63

void kt_call_strings_start(struct kt_call_strings *strings, struct kt_syscall_step *step,
			   bool expect_argv)
{
	strings->awaited = 0;
	strings->argv = -1;
	for (unsigned int i = 0; i < KT_SYSCALL_ARGS; i++) {
		unsigned int kind = step->call && step->args[i] ? step->call->args[i].kind : 0;

		step->strings[i] = (struct kt_syscall_string){ .text = "" };
		if (kind == KT_ARG_PATH || kind == KT_ARG_STRING)
			strings->awaited |= 1U << i;
		if (kind == KT_ARG_ARGV && expect_argv) {
			strings->awaited |= 1U << i;
			strings->argv = (int)i;
			strings->text[i].len = 0;
			strings->nr_words = 0;
			strings->unreadable = 0;
			strings->ended = false;
		}
	}
}

void kt_call_strings_fini(struct kt_call_strings *strings)
{
	for (size_t i = 0; i < KT_SYSCALL_ARGS; i++)
		kt_buf_fini(&strings->text[i]);
}

static int set(struct kt_call_strings *strings, struct kt_syscall_step *step, unsigned int index,
	       const char *text, size_t len, enum kt_string_state state)
{
	struct kt_buf *buf = &strings->text[index];

	buf->len = 0;
	kt_buf_add(buf, text, len);
	step->strings[index] = (struct kt_syscall_string){ kt_buf_str(buf), (u32)buf->len, state };
	return buf->failed ? -ENOMEM : 0;
}

/*
 * The kernel puts a dot for each byte that is not printable in Latin-1, which breaks some UTF-8
 * characters. Returns the length of what comes before the first such character.
 */
static size_t intact_length(const char *text, size_t len)
{
	for (size_t at = 0, size; at < len; at += size ?: 1) {
		u8 lead = (u8)text[at];
		size_t wanted = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
		u32 code;

		size = kt_utf8_decode(text + at, len - at, &code);
		if (!size && lead >= 0xc2 && memchr(text + at, '.', kt_min(wanted, len - at)))
			return at;
	}
	return len;
}

int kt_call_strings_inline(struct kt_call_strings *strings, struct kt_syscall_step *step,
			   unsigned int index, const struct kt_value *text)
{
	size_t len = text->len;

	if (!(strings->awaited >> index & 1) || (int)index == strings->argv)
		return 0;
	strings->awaited &= ~(1U << index);
	if (text->faulted || text->type != KT_TYPE_STRING)
		return 0;
	if ((len == INLINE_DEFAULT + 3 || len == KT_SYSCALL_INLINE_MAX + 3) &&
	    !memcmp(text->bytes + len - 3, "...", 3))
		len -= 3;
	len = intact_length(text->bytes, len);
	if (len == text->len)
		return set(strings, step, index, text->bytes, len, KT_STRING_WHOLE);
	return set(strings, step, index, text->bytes, len, KT_STRING_CUT);
}

int kt_call_strings_probed(struct kt_call_strings *strings, struct kt_syscall_step *step,
			   u64 address, const struct kt_value *text)
{
	if (text->faulted || text->type != KT_TYPE_STRING || !step->call)
		return 0;
	for (unsigned int i = 0; i < KT_SYSCALL_ARGS; i++) {
		if (step->args[i] != address || step->strings[i].state == KT_STRING_WHOLE ||
		    !(kt_syscall_string_args(step->call) >> i & 1))
			continue;
		strings->awaited &= ~(1U << i);
		if (set(strings, step, i, text->bytes, text->len, KT_STRING_WHOLE))
			return -ENOMEM;
	}
	return 0;
}

/* Reads the field called @letter and then @index. */
static bool numbered(const struct kt_record *rec, char letter, unsigned int index,
		     struct kt_value *value)
{
	const struct kt_field *field;
	char name[16];

	snprintf(name, sizeof(name), "%c%u", letter, index);
	field = kt_event_field(rec->event, name);
	return field && kt_field_value(field, rec, value);
}

/* Shows the words up to the first that is unreadable. */
static int publish_argv(struct kt_call_strings *strings, struct kt_syscall_step *step)
{
	struct kt_buf *buf = &strings->text[strings->argv];
	const char *text = kt_buf_str(buf);
	size_t len = 0;

	if (buf->failed)
		return -ENOMEM;
	for (unsigned int i = 0; i < strings->nr_words && !(strings->unreadable >> i & 1); i++)
		len += strlen(text + len) + 1;
	step->strings[strings->argv] = (struct kt_syscall_string){
		text, (u32)len,
		strings->ended && !strings->unreadable ? KT_STRING_WHOLE : KT_STRING_CUT
	};
	if (!strings->unreadable && (strings->ended || strings->nr_words == KT_SYSCALL_MAX_WORDS))
		strings->awaited &= ~(1U << strings->argv);
	return 0;
}

/* A probe fetches the first few words, and one pointer more, which tells whether they are all. */
int kt_call_strings_argv(struct kt_call_strings *strings, struct kt_syscall_step *step,
			 const struct kt_record *rec)
{
	struct kt_value pointer, word;
	struct kt_buf *buf;

	if (strings->argv < 0 || strings->ended)
		return 0;
	buf = &strings->text[strings->argv];
	while (numbered(rec, 'p', strings->nr_words, &pointer)) {
		/* An unreadable pointer reads as anything, but no argv is empty in practice. */
		if (!pointer.number) {
			strings->ended = strings->nr_words;
			break;
		}
		if (strings->nr_words == KT_SYSCALL_MAX_WORDS ||
		    !numbered(rec, 'w', strings->nr_words, &word))
			break;
		if (word.faulted || word.type != KT_TYPE_STRING)
			strings->unreadable |= UINT64_C(1) << strings->nr_words;
		else
			kt_buf_add(buf, word.bytes, word.len);
		kt_buf_putc(buf, '\0');
		strings->nr_words++;
	}
	return publish_argv(strings, step);
}

/* Whether the probe says that no interpreter has come in, so that the words are the call's own. */
static bool runs_directly(const struct kt_record *rec)
{
	const struct kt_field *file = kt_event_field(rec->event, "file");
	const struct kt_field *interpreter = kt_event_field(rec->event, "interpreter");

	return file && interpreter && kt_field_int(file, rec) == kt_field_int(interpreter, rec);
}

/* Forgets the caller's words, of which there are now known to be @count. */
static void reset_argv(struct kt_call_strings *strings, u64 count)
{
	strings->nr_words = (unsigned int)kt_min(count, KT_SYSCALL_MAX_WORDS);
	strings->ended = count == strings->nr_words;
	strings->unreadable = (UINT64_C(1) << strings->nr_words) - 1;
	strings->text[strings->argv].len = 0;
	kt_buf_fill(&strings->text[strings->argv], '\0', strings->nr_words);
}

/* The caller's words may have been on pages not yet mapped in; the new program's never are. */
int kt_call_strings_new_argv(struct kt_call_strings *strings, struct kt_syscall_step *step,
			     const struct kt_record *rec)
{
	const struct kt_field *argc = kt_event_field(rec->event, "argc");
	struct kt_buf mended = { 0 };
	const char *old;
	u64 count;

	if (strings->argv < 0 || !argc || !(strings->awaited >> strings->argv & 1))
		return 0;
	/* A script's interpreter gets more words than the call gave. */
	count = kt_field_int(argc, rec);
	if (runs_directly(rec))
		reset_argv(strings, count);
	else if (count != strings->nr_words || !strings->ended)
		return 0;
	old = kt_buf_str(&strings->text[strings->argv]);
	for (unsigned int i = 0; i < strings->nr_words; i++, old += strlen(old) + 1) {
		struct kt_value word;

		/* The kernel records an empty word as it does a fault, which it cannot be here. */
		if (strings->unreadable >> i & 1 && numbered(rec, 'w', i, &word) &&
		    word.type == KT_TYPE_STRING) {
			kt_buf_add(&mended, word.bytes, word.len);
			strings->unreadable &= ~(UINT64_C(1) << i);
		} else {
			kt_buf_puts(&mended, old);
		}
		kt_buf_putc(&mended, '\0');
	}
	kt_buf_fini(&strings->text[strings->argv]);
	strings->text[strings->argv] = mended;
	return publish_argv(strings, step);
}

static bool allows_empty_path(const struct kt_syscall_step *step)
{
	for (size_t i = 0; i < KT_SYSCALL_ARGS; i++)
		if (step->call->args[i].kind == KT_ARG_AT_FLAGS && step->args[i] & AT_EMPTY_PATH)
			return true;
	return false;
}

/* Under AT_EMPTY_PATH an empty path goes straight to the descriptor: glibc's fstat() is so made. */
void kt_call_strings_infer(struct kt_call_strings *strings, struct kt_syscall_step *step,
			   s64 result)
{
	if (!(strings->awaited & 2) || step->call->args[1].kind != KT_ARG_PATH)
		return;
	if (allows_empty_path(step) && (result >= 0 || result == -EBADF)) {
		step->strings[1].state = KT_STRING_WHOLE;
		strings->awaited &= ~2U;
	}
}
