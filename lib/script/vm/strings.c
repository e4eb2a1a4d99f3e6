/* Built-ins that work on strings and numbers alone. */
#include <ctype.h>
#include <time.h>

#include "base/match.h"
#include "base/units.h"
#include "script/vm/code.h"
#include "trace/decode/syscall/syscall.h"

static int return_text(struct kt_call *call, const char *text)
{
	return kt_return_string(call, text, strlen(text));
}

static struct kt_buf *scratch(struct kt_call *call)
{
	call->vm->scratch.len = 0;
	return &call->vm->scratch;
}

static int fn_strlen(struct kt_call *call)
{
	return kt_return_long(call, call->args[0].n);
}

static int fn_substr(struct kt_call *call)
{
	s64 size = call->args[0].n, start = call->args[1].n, len = call->args[2].n;

	if (start < 0 || start >= size || len <= 0)
		return 0;
	return kt_return_string(call, call->args[0].s + start, kt_min(len, size - start));
}

static int fn_stringat(struct kt_call *call)
{
	if (call->args[1].n < 0 || call->args[1].n >= call->args[0].n)
		return kt_vm_error(call->vm,
				   "position %" PRId64 " is outside a string of %" PRId64 " bytes",
				   call->args[1].n, call->args[0].n);
	return kt_return_long(call, (u8)call->args[0].s[call->args[1].n]);
}

static int fn_isinstr(struct kt_call *call)
{
	return kt_return_long(call, !!strstr(call->args[0].s, call->args[1].s));
}

static int fn_strpos(struct kt_call *call)
{
	const char *found = strstr(call->args[0].s, call->args[1].s);

	return kt_return_long(call, found ? found - call->args[0].s : -1);
}

static int fn_isdigit(struct kt_call *call)
{
	return kt_return_long(call, !!isdigit((u8)call->args[0].s[0]));
}

static int fn_glob(struct kt_call *call)
{
	int found = kt_match_glob(call->args[1].s, call->args[0].s, 0);

	return found < 0 ? kt_vm_error(call->vm, "out of memory while matching a glob") :
			   kt_return_long(call, found);
}

static int fn_replace(struct kt_call *call)
{
	const struct kt_val *old = &call->args[1], *fresh = &call->args[2];
	const char *at = call->args[0].s, *found;
	struct kt_buf *out = scratch(call);

	for (; old->n && out->len < call->room_size && (found = strstr(at, old->s));
	     at = found + old->n) {
		kt_buf_add(out, at, found - at);
		kt_buf_add(out, fresh->s, fresh->n);
	}
	kt_buf_puts(out, at);
	return kt_return_string(call, out->data, out->len);
}

static int fn_strtol(struct kt_call *call)
{
	const char *text = call->args[0].s;
	s64 base = call->args[1].n;
	bool negative = *text == '-';
	u64 value;

	if (base < 0 || base == 1 || base > 36)
		return kt_vm_error(call->vm,
				   "strtol() takes a base from 2 to 36, or 0, not %" PRId64, base);
	errno = 0;
	value = isalnum((u8)text[negative]) ? strtoull(text + negative, NULL, (int)base) : 0;
	if (errno == ERANGE)
		return kt_vm_error(call->vm, "strtol(): '%.40s' does not fit in 64 bits", text);
	return kt_return_long(call, (s64)(negative ? 0 - value : value));
}

static int fn_tokenize(struct kt_call *call)
{
	const char *delimiters = call->args[call->nr_args - 1].s, *token;
	struct kt_vm *vm = call->vm;
	size_t len;

	if (call->nr_args == 2 && call->args[0].n) {
		vm->tokens.len = vm->next_token = 0;
		kt_buf_add(&vm->tokens, call->args[0].s, call->args[0].n);
	}
	vm->next_token += strspn(kt_buf_str(&vm->tokens) + vm->next_token, delimiters);
	token = kt_buf_str(&vm->tokens) + vm->next_token;
	len = strcspn(token, delimiters);
	vm->next_token += len + !!token[len];
	return kt_return_string(call, token, len);
}

/* text_str(), text_strn(), and string_quoted(), which has variant 1. */
static int fn_text(struct kt_call *call)
{
	static const char plain[] = "\a\b\f\n\r\t\v\\\"", letters[] = "abfnrtv\\\"";
	bool quoted = call->nr_args == 3 ? call->args[2].n : call->node->builtin->variant;
	s64 len = call->nr_args == 3 && call->args[1].n > 0 ?
			  kt_min(call->args[1].n, call->args[0].n) :
			  call->args[0].n;
	struct kt_buf *out = scratch(call);

	kt_buf_puts(out, quoted ? "\"" : "");
	for (s64 i = 0; i < len; i++) {
		u8 c = call->args[0].s[i];
		const char *known = strchr(plain, c);

		if (known)
			kt_buf_printf(out, "\\%c", letters[known - plain]);
		else if (c < ' ' || c > '~')
			kt_buf_printf(out, "\\%03o", c);
		else
			kt_buf_putc(out, (char)c);
	}
	kt_buf_puts(out, !quoted ? "" : len < call->args[0].n ? "\"..." : "\"");
	return kt_return_string(call, out->data, out->len);
}

static int fn_shell_quote(struct kt_call *call)
{
	struct kt_buf *out = scratch(call);

	kt_buf_putc(out, '\'');
	for (const char *c = call->args[0].s; *c; c++)
		kt_buf_add(out, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
	kt_buf_putc(out, '\'');
	if (out->len >= call->room_size)
		return kt_vm_error(call->vm, "the quoted word is longer than a string can be");
	return kt_return_string(call, out->data, out->len);
}

static int fn_matched(struct kt_call *call)
{
	struct kt_vm *vm = call->vm;
	const regmatch_t *group;

	if (!vm->nr_groups || vm->matched.failed)
		return kt_vm_error(vm, "%s() needs a =~ that matched", call->node->text);
	if (!call->nr_args)
		return kt_return_long(call, (s64)vm->nr_groups);
	if ((u64)call->args[0].n >= vm->nr_groups)
		return kt_vm_error(vm, "the match has groups 0 to %zu, not %" PRId64,
				   vm->nr_groups - 1, call->args[0].n);
	group = &vm->groups[call->args[0].n];
	return group->rm_so < 0 ? 0 :
				  kt_return_string(call, kt_buf_str(&vm->matched) + group->rm_so,
						   group->rm_eo - group->rm_so);
}

/* Variant 1 is in local time. */
static int fn_ctime(struct kt_call *call)
{
	bool local = call->node->builtin->variant;
	time_t seconds = call->args[0].n;
	char text[64];
	struct tm tm;

	if (!(local ? localtime_r(&seconds, &tm) : gmtime_r(&seconds, &tm)) ||
	    !strftime(text, sizeof(text), local ? "%a %b %e %T %Y %Z" : "%a %b %e %T %Y", &tm))
		return kt_return_printf(call, "%" PRId64 " seconds after 1970", call->args[0].n);
	return return_text(call, text);
}

static int fn_strftime(struct kt_call *call)
{
	time_t seconds = call->args[1].n;
	struct tm tm;
	size_t len = localtime_r(&seconds, &tm) ?
			     strftime(call->room, call->room_size, call->args[0].s, &tm) :
			     0;

	return kt_return_string(call, call->room, len);
}

/* errno_str(), and errno_p(), which has variant 1. */
static int fn_errno(struct kt_call *call)
{
	const s64 most = 4095;
	s64 number = call->args[0].n;
	const char *name =
		number && number >= -most && number <= most ? kt_errno_name(llabs(number)) : NULL;

	if (call->node->builtin->variant)
		return kt_return_long(call, name ? llabs(number) : 0);
	return name ? return_text(call, name) : 0;
}

static int fn_time_text(struct kt_call *call)
{
	s64 ns = call->args[0].n;

	return kt_return_printf(call, "%s%s", ns < 0 ? "-" : "",
				kt_time_text(ns < 0 ? 0 - (u64)ns : (u64)ns).s);
}

static int fn_size_text(struct kt_call *call)
{
	s64 bytes = call->args[0].n;

	return kt_return_printf(call, "%s%s", bytes < 0 ? "-" : "",
				kt_size_text(bytes < 0 ? 0 - (u64)bytes : (u64)bytes).s);
}

const struct kt_builtin kt_string_builtins[] = {
	{ "strlen:long(text:string)", fn_strlen, "Its length in bytes." },
	{ "substr:string(text:string, start:long, length:long)", fn_substr,
	  "A part of it, counted from 0; \"\" past its end." },
	{ "stringat:long(text:string, position:long)", fn_stringat,
	  "The byte there; an error past its end." },
	{ "isinstr:long(text:string, part:string)", fn_isinstr, "1 if it holds the part." },
	{ "strpos:long(text:string, part:string)", fn_strpos,
	  "Where the part first starts, or -1." },
	{ "isdigit:long(text:string)", fn_isdigit, "1 if it starts with a digit." },
	{ "glob_match:long(text:string, glob:string)", fn_glob,
	  "1 if all of it matches the shell pattern." },
	{ "str_replace:string(text:string, old:string, new:string)", fn_replace,
	  "With every old replaced." },
	{ "strtol:long(text:string, base:long)", fn_strtol,
	  "The number that it starts with, or 0. One of over 64 bits is an error." },
	{ "tokenize:string(text:string, delimiters:string)", fn_tokenize,
	  "The first token that is not empty. With \"\" as the text, the next one of the last text; \"\" at its end.",
	  .effects = true },
	{ "tokenize:string(delimiters:string)", fn_tokenize, "The next token.", .effects = true },
	{ "text_str:string(text:string)", fn_text,
	  "With C's escapes for all but printable ASCII." },
	{ "text_strn:string(text:string, length:long, quoted:long)", fn_text,
	  "The same for its first bytes, or all for 0, and in quotes if asked." },
	{ "string_quoted:string(text:string)", fn_text, "Escaped, and in double quotes.",
	  .variant = 1 },
	{ "shell_quote:string(text:string)", fn_shell_quote,
	  "As one word for system(). Use it on everything that was traced." },
	{ "matched:string(group:long)", fn_matched,
	  "What a group of the last =~ matched; 0 is the whole match." },
	{ "ngroups:long()", fn_matched, "How many groups the last =~ had, with group 0." },
	{ "ctime:string(seconds:long)", fn_ctime,
	  "A time since 1970 in UTC, as in \"Thu Jan  1 00:00:00 1970\"." },
	{ "tz_ctime:string(seconds:long)", fn_ctime,
	  "The same in local time, followed by the zone.", .variant = 1 },
	{ "strftime:string(format:string, seconds:long)", fn_strftime,
	  "Local time in a format of strftime(3)." },
	{ "time_str:string(ns:long)", fn_time_text,
	  "A duration with its unit, as in \"1.25 ms\"." },
	{ "size_str:string(bytes:long)", fn_size_text,
	  "A size with its unit, as in \"1.50 KiB\"." },
	{ "errno_str:string(error:long)", fn_errno,
	  "\"ENOENT\" for 2 or -2; \"\" for a number with no name." },
	{ "errno_p:long(error:long)", fn_errno,
	  "The number without its sign if it has such a name, else 0.", .variant = 1 },
	{ 0 },
};
