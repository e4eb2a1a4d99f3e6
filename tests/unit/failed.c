/* why --failed, on made-up streams: where an error began, and which failure matters. */
#include <bpf/btf.h>
#include <stdio.h>

#include "report/why/failed/failed.h"
#include "support/unit.h"
#include "symbols/btf.h"
#include "trace/own.h"

#define TEXT_START UINT64_C(0xffffffff81000000)
#define FIELD(decl, offset, size, sign) \
	"\tfield:" decl ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"
#define GRAPH_FIELDS FIELD("unsigned long func", 8, 8, 0) FIELD("long depth", 16, 8, 1)
#define TID 100

enum {
	ENTRY = 1,
	EXIT,
	SYS_ENTER,
	SYS_EXIT,
	PROBE
};

/* A name's first letter gives its type: void, bool, pointer, unsigned or x for none; else int. */
static const char *const names[] = {
	"__x64_sys_mount", "a",	       "c",	  "d",	   "e",		"v_log",
	"b_allowed",	   "p_find",   "u_count", "x_odd", "a_release", "__cond_resched",
	"netlink_ack",	   "fsnotify",
};

struct world {
	struct kt_source source;
	struct kt_trace trace;
	KT_VEC(struct kt_buf) records; /* an empty one is a loss */
	size_t next;
	struct kt_record rec;
	enum kt_value_source values;
	struct kt_failed failed;
	struct kt_doc doc;
	struct kt_buf chain;
};

static struct kt_btf *make_btf(void)
{
	struct btf *raw = btf__new_empty();
	int integer = btf__add_int(raw, "int", 4, BTF_INT_SIGNED);
	int types[128] = { ['b'] = btf__add_int(raw, "_Bool", 1, BTF_INT_BOOL),
			   ['p'] = btf__add_ptr(raw, integer),
			   ['u'] = btf__add_int(raw, "unsigned int", 4, 0) };
	struct kt_btf *btf;
	const void *bytes;
	u32 size;

	for (size_t i = 1; i < ARRAY_SIZE(names); i++) {
		int letter = (u8)*names[i];
		int type = strchr("vn", letter) ? 0 : types[letter] ?: integer;

		if (letter != 'x')
			btf__add_func(raw, names[i], BTF_FUNC_GLOBAL,
				      btf__add_func_proto(raw, type));
	}
	bytes = btf__raw_data(raw, &size);
	assert_int_equal(kt_btf_parse(bytes, size, &btf, NULL), 0);
	btf__free(raw);
	return btf;
}

static void add_format(struct world *w, const char *system, const char *name, int id,
		       const char *fields, const char *print)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_err err = { 0 };
	struct kt_event *event;

	kt_own_format(&text, name, id, fields, print);
	assert_ok(kt_schema_parse(&w->trace.schema, system, text.data, text.len, &event, &err),
		  &err);
}

static void emit(struct world *w, u64 id, u64 first, u64 second, u64 third)
{
	u64 words[8] = { id | (u64)TID << 32, first, second, third };

	kt_buf_add(kt_vec_add(&w->records), words, sizeof(words));
}

/* Reads calls such as "a(c=-22 d)=-22". One with no value returns 0; "=?" has none; "!" is a loss.
 */
static const char *emit_calls(struct world *w, const char *at)
{
	while (*(at += strspn(at, " ")) && *at != ')') {
		size_t len = strcspn(at, "(=) "), i = 0;
		bool known = true;
		u64 addr, value = 0;

		if (*at == '!') {
			assert_non_null(kt_vec_add(&w->records));
			at++;
			continue;
		}
		while (strlen(names[i]) != len || memcmp(names[i], at, len))
			i++;
		addr = TEXT_START + 0x100 * i;
		emit(w, ENTRY, addr + 4, 0, 0);
		at += len;
		if (*at == '(')
			at = emit_calls(w, at + 1) + 1;
		if (*at == '=') {
			known = at[1] != '?';
			value = strtoull(at + 1, NULL, 0);
			at += strcspn(at, ") ");
		}
		if (known && w->values == KT_VALUES_BREAKPOINT)
			kt_own_sample(kt_vec_add(&w->records), TID, 0, false, 0, 1, value);
		if (known && w->values == KT_VALUES_PROBES && i % 2)
			emit(w, PROBE, addr, value, 0);
		emit(w, EXIT, addr + 4, 0, value);
		if (known && w->values == KT_VALUES_PROBES && i && !(i % 2))
			emit(w, PROBE, addr, value, 0);
	}
	return at;
}

static int next_record(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct world *w = container_of(source, struct world, source);
	struct kt_buf *bytes;

	(void)err;
	if (w->next == w->records.len)
		return 0;
	bytes = &w->records.items[w->next++];
	w->rec = (struct kt_record){ bytes->len ? KT_RECORD_EVENT : KT_RECORD_LOST, .ts = w->next,
				     .trace = &w->trace, .data = bytes->data,
				     .size = (u32)bytes->len };
	assert_true(!bytes->len || kt_record_decode(&w->rec, &w->trace.schema));
	*rec = &w->rec;
	return 1;
}

static void forget(struct world *w)
{
	kt_vec_for_each(&w->records, record)
		kt_buf_fini(record);
	kt_vec_fini(&w->records);
	kt_btf_close(w->failed.btf);
	kt_failed_fini(&w->failed);
	kt_doc_fini(&w->doc);
	kt_buf_fini(&w->chain);
	kt_trace_fini(&w->trace);
}

static void describe_kernel(struct world *w)
{
	KT_AUTO_BUF struct kt_buf symbols = { 0 };

	assert_int_equal(kt_trace_init(&w->trace) ?: kt_own_register(&w->trace.schema, NULL), 0);
	for (size_t i = 0; i <= ARRAY_SIZE(names); i++)
		kt_buf_printf(&symbols, "%" PRIx64 " T %s\n", TEXT_START + 0x100 * i,
			      i < ARRAY_SIZE(names) ? names[i] : "_etext");
	kt_trace_set_note(&w->trace, KT_NOTE_KALLSYMS, symbols.data, symbols.len);
	add_format(w, "ftrace", "funcgraph_entry", ENTRY, GRAPH_FIELDS, "\"\"");
	add_format(w, "ftrace", "funcgraph_exit", EXIT,
		   w->values == KT_VALUES_GRAPH ?
			   GRAPH_FIELDS FIELD("unsigned long retval", 24, 8, 0) :
			   GRAPH_FIELDS,
		   "\"\"");
	add_format(w, "raw_syscalls", "sys_enter", SYS_ENTER,
		   FIELD("long id", 8, 8, 1) FIELD("unsigned long args[6]", 16, 48, 0), "\"\"");
	add_format(w, "raw_syscalls", "sys_exit", SYS_EXIT,
		   FIELD("long id", 8, 8, 1) FIELD("long ret", 16, 8, 1), "\"\"");
	add_format(w, "kprobe", KT_RESULT_EVENT, PROBE,
		   FIELD("unsigned long __probe_func", 8, 8, 0) FIELD("u64 value", 16, 8, 0),
		   "\"\"");
}

/* One mount() that makes @calls and returns @result. NULL has it never reach its function. */
static void observe(struct world *w, enum kt_value_source values, const char *calls, s64 result)
{
	static const struct kt_source_ops ops = { .next = next_record };
	u64 nr = (u64)kt_syscall_nr(kt_syscall_by_name("mount"), kt_syscall_abi_native());
	struct kt_session *session = kt_session_new();
	const struct kt_origin *origin = &w->failed.lead.origin;
	KT_AUTO_BUF struct kt_buf all = { 0 };

	*w = (struct world){ { &ops, &w->trace },
			     .values = values,
			     .failed = { .calls.all = true, .values = values, .btf = make_btf() } };
	describe_kernel(w);
	if (calls)
		kt_buf_printf(&all, "__x64_sys_mount(%s)=%" PRId64, calls, result);
	emit(w, SYS_ENTER, nr, 0, 0);
	emit_calls(w, kt_buf_str(&all));
	emit(w, SYS_EXIT, nr, (u64)result, 0);
	session->source = &w->source;
	assert_ok(kt_failed_observe(&w->failed, session), &session->err);
	kt_session_free(session);
	kt_failed_document(&w->failed, 0, &w->doc);
	for (size_t i = 1; i < origin->depth; i++)
		kt_buf_printf(&w->chain, "%s%s", i > 1 ? " " : "", origin->chain[i].function->name);
}

static void check_from(enum kt_value_source values, const char *calls, const char *chain,
		       enum kt_origin_doubt doubt)
{
	KT_CLEANUP(forget) struct world w;

	observe(&w, values, calls, -EINVAL);
	if (!kt_streq(kt_buf_str(&w.chain), chain) || w.failed.lead.origin.doubt != doubt)
		fail_msg("%s, with values from %d, gives '%s' with doubt %d", calls, values,
			 kt_buf_str(&w.chain), w.failed.lead.origin.doubt);
	assert_contains(w.doc.answer, !doubt			? "which began in" :
				      doubt == KT_ORIGIN_UNSEEN ? "is unknown" :
								  "probably");
}

/* Each source of values must give the same answer. */
static void check(const char *calls, const char *chain, enum kt_origin_doubt doubt)
{
	for (int values = KT_VALUES_GRAPH; values <= KT_VALUES_PROBES; values++)
		check_from(values, calls, chain, doubt);
}

TEST(an_error_is_followed_down)
{
	check("d a(e c=-22)=-22", "a c", KT_ORIGIN_SURE);
	check("a(c=0xffffffea)=0xffffffea", "a c", KT_ORIGIN_SURE);
	check("a(p_find=-22)=-22", "a p_find", KT_ORIGIN_SURE);
	check("d", "", KT_ORIGIN_SURE);
}

TEST(cleaning_up_does_not_hide_it)
{
	check("a(c=-22 v_log(d) a_release __cond_resched b_allowed=1 u_count=3)=-22", "a c",
	      KT_ORIGIN_SURE);
	check("a(c=-22 fsnotify)=-22", "a c", KT_ORIGIN_SURE);
	check("a(c fsnotify=-22)=-22", "a fsnotify", KT_ORIGIN_SURE);
	check("a(a_release=-22)=-22", "a a_release", KT_ORIGIN_SURE);
}

TEST(handled_errors_are_not_the_origin)
{
	check("a(c=-519 d(e=-22) e=-2)=-22", "a", KT_ORIGIN_SURE);
	check("a(c=-22 d=-22)=-22", "a d", KT_ORIGIN_SURE);
	check("a(c=-22 d)=-22", "a", KT_ORIGIN_WENT_ON);
	check("a(c=-22 p_find=0x1000)=-22", "a", KT_ORIGIN_WENT_ON);
}

TEST(nor_is_the_same_number_elsewhere)
{
	check("a(v_log(c=-22)=-22)=-22", "a", KT_ORIGIN_SURE);
	check("a(u_count=-22 b_allowed=-22 p_find=0xffffffea)=-22", "a", KT_ORIGIN_SURE);
	check("a(c=-22 a_release=-22)=-22", "a c", KT_ORIGIN_SURE);
	check("a(c=-22 x_odd=-22)=-22", "a c", KT_ORIGIN_SURE);
	check("a(x_odd=-22)=-22", "a x_odd", KT_ORIGIN_UNTYPED);
}

TEST(missing_values_are_not_guessed)
{
	for (int values = KT_VALUES_BREAKPOINT; values <= KT_VALUES_PROBES; values++) {
		check_from(values, "a(c=?)=-22", "a", KT_ORIGIN_UNSEEN);
		check_from(values, "a(c=-22 d=?)=-22", "a c", KT_ORIGIN_UNSEEN);
		check_from(values, "a(c=? d)=-22", "a", KT_ORIGIN_MAY_HAVE);
		check_from(values, "a(c(d=-22)=?)=-22", "a c d", KT_ORIGIN_SURE);
	}
	check_from(KT_VALUES_NONE, "a(c=-22)=-22", "", KT_ORIGIN_UNSEEN);
}

TEST(losses_and_filters_leave_it_unknown)
{
	struct world w;

	observe(&w, KT_VALUES_GRAPH, "a(! c=-22)=-22", -EINVAL);
	assert_contains(w.doc.answer, "unknown, since events were lost");
	forget(&w);
	observe(&w, KT_VALUES_GRAPH, NULL, -EPERM);
	assert_contains(w.doc.answer, "seccomp");
	forget(&w);
	observe(&w, KT_VALUES_GRAPH, "a=-22", 0);
	assert_string_equal(w.doc.answer, "No system call was seen to fail.");
	forget(&w);
}

TEST(a_netlink_reply_is_a_failure)
{
	KT_CLEANUP(forget) struct world w;

	observe(&w, KT_VALUES_BREAKPOINT, "a(c(d=-17)=-17 netlink_ack(e))", 48);
	assert_string_equal(kt_buf_str(&w.chain), "a c d");
	assert_contains(w.doc.answer, "refused with EEXIST");
}

TEST(a_long_call_keeps_little)
{
	const struct kt_kfunc work = { "work", KT_RETURNS_INT },
			      lock = { "lock", KT_RETURNS_ULONG };
	struct kt_kcall root = { { &work, true, (u64)-EIO } };
	struct kt_origin origin = { 0 };

	kt_kcall_adopt(&root, &(struct kt_kcall){ root.result });
	for (int i = 0; i < 100000; i++)
		kt_kcall_adopt(&root, &(struct kt_kcall){ { &lock, true, 0x246 } });
	assert_in_range(root.below, 1, 32);
	kt_origin_find(&root, EIO, &origin);
	assert_int_equal(origin.depth, 2);
	kt_kcall_clear(&root);
}

static int weight(const char *call, const char *path, int error)
{
	struct kt_syscall_step step = { .call = kt_syscall_by_name(call), .name = call };

	for (int i = 0; i < KT_SYSCALL_ARGS; i++)
		step.strings[i].text = path;
	return kt_failure_weight(&step, error, "cat -n notes.txt libmine.so");
}

TEST(routine_failures_weigh_least)
{
	assert_int_equal(weight("access", "/etc/ld.so.preload", ENOENT), 0);
	assert_int_equal(weight("openat", "/usr/share/locale/en/LC_MESSAGES/libc.mo", ENOENT), 0);
	assert_int_equal(weight("lseek", "", ESPIPE), 0);
	assert_true(weight("openat", "libmine.so", ENOENT) > weight("openat", "notes", ENOENT));
	assert_true(weight("openat", "notes", ENOENT) > weight("newfstatat", "notes", ENOENT));
	assert_true(weight("mount", "", EINVAL) > weight("newfstatat", "notes.txt", ENOENT));
}

TEST(the_lead_is_from_a_process_that_failed)
{
	KT_CLEANUP(kt_failed_fini) struct kt_failed failed = { 0 };

	kt_failed_add(&failed, 1, &(struct kt_failure){ "first", .ts = 1, .weight = 2 });
	kt_failed_add(&failed, 1, &(struct kt_failure){ "cause", .ts = 2, .weight = 2 });
	kt_failed_add(&failed, 1, &(struct kt_failure){ "locale", .ts = 3 });
	kt_failed_note_exit(&failed, 1, true);
	kt_failed_add(&failed, 2, &(struct kt_failure){ "survived", .ts = 4, .weight = 4 });
	kt_failed_note_exit(&failed, 2, false);
	kt_failed_add(&failed, 3, &(struct kt_failure){ "locale", .ts = 5 });
	kt_failed_settle(&failed);
	assert_string_equal(failed.lead.name, "cause");
	assert_int_equal(failed.groups.len, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_error_is_followed_down),
		cmocka_unit_test(cleaning_up_does_not_hide_it),
		cmocka_unit_test(handled_errors_are_not_the_origin),
		cmocka_unit_test(nor_is_the_same_number_elsewhere),
		cmocka_unit_test(missing_values_are_not_guessed),
		cmocka_unit_test(losses_and_filters_leave_it_unknown),
		cmocka_unit_test(a_netlink_reply_is_a_failure),
		cmocka_unit_test(a_long_call_keeps_little),
		cmocka_unit_test(routine_failures_weigh_least),
		cmocka_unit_test(the_lead_is_from_a_process_that_failed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
