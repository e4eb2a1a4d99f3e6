/* syscall.NAME and syscall_any, over the decoder of trace/decode/syscall/stream.h. */
#include <ctype.h>
#include <fnmatch.h>

#include "base/words.h"
#include "plan/memory.h"
#include "script/providers/hook.h"
#include "trace/decode/syscall/shapes.h"

#define FIRST_ARG_FIELD 1 /* after __syscall_nr */

enum {
	RETURN = 1,
	ANY = 2,
};

static const struct kt_syscall_step *step_of(const struct kt_call *call)
{
	return ((const struct kt_hit *)call->ctx->data)->step;
}

static int return_text(struct kt_call *call, struct kt_buf *text)
{
	if (text->failed)
		return kt_vm_error(call->vm, "out of memory");
	return kt_return_string(call, kt_buf_str(text), text->len);
}

static struct kt_buf *scratch(const struct kt_call *call)
{
	struct kt_buf *buf = &((const struct kt_hit *)call->ctx->data)->set->scratch;

	buf->len = 0;
	return buf;
}

static int read_name(struct kt_call *call, struct kt_reading *reading)
{
	(void)reading;
	return kt_return_string(call, step_of(call)->name, strlen(step_of(call)->name));
}

static int read_number(struct kt_call *call, struct kt_reading *reading)
{
	const struct kt_syscall_step *step = step_of(call);

	(void)reading;
	return kt_return_long(call, step->compat ? KT_COMPAT_NR + (u32)step->nr : step->nr);
}

static int read_result(struct kt_call *call, struct kt_reading *reading)
{
	return kt_return_long(call, kt_reading_cut(reading, (u64)step_of(call)->result));
}

static int read_argument(struct kt_call *call, struct kt_reading *reading)
{
	return kt_return_long(call, kt_reading_cut(reading, step_of(call)->args[reading->number]));
}

static int read_string(struct kt_call *call, struct kt_reading *reading)
{
	const struct kt_syscall_string *string = &step_of(call)->strings[reading->number];

	if (string->state == KT_STRING_MISSING)
		return KT_UNREADABLE;
	return kt_return_traced(call, string->text, string->len);
}

static int read_shown_argument(struct kt_call *call, struct kt_reading *reading)
{
	struct kt_buf *text = scratch(call);

	kt_syscall_format_arg(text, step_of(call), (unsigned int)reading->number);
	return return_text(call, text);
}

static int read_argstr(struct kt_call *call, struct kt_reading *reading)
{
	struct kt_buf *text = scratch(call);

	(void)reading;
	kt_syscall_format_args(text, step_of(call));
	return return_text(call, text);
}

static int read_retstr(struct kt_call *call, struct kt_reading *reading)
{
	struct kt_buf *text = scratch(call);

	(void)reading;
	kt_syscall_format_result(text, step_of(call));
	return return_text(call, text);
}

static const struct {
	const char *name;
	int (*read)(struct kt_call *call, struct kt_reading *reading);
	u32 needs;
	bool at_return;
} specials[] = {
	{ "$name", read_name },
	{ "syscall_nr", read_number },
	{ "syscall", read_number },
	{ "$argstr", read_argstr, KT_NEEDS_ARGS | KT_NEEDS_STRINGS },
	{ "$retstr", read_retstr, 0, true },
	{ "return", read_result, 0, true },
};

/* "arg3" is any call's third register. */
static int position(const char *name)
{
	if (kt_starts_with(name, "arg") && name[3] >= '1' && name[3] <= '6' && !name[4])
		return name[3] - '1';
	return -1;
}

static int no_argument(struct kt_compiler *cc, const struct kt_syscall *call, const char *name)
{
	struct kt_suggest near = { .wanted = name };
	unsigned int count = call ? kt_syscall_nr_args(call) : 0;

	kt_err_set(cc->err, true, "%s has no $%s", call ? call->name : "syscall_any", name);
	for (unsigned int i = 0; i < count; i++)
		kt_suggest_offer(&near, call->args[i].name);
	kt_suggest_append(&near, cc->err);
	for (unsigned int i = 0; i < count; i++)
		kt_err_append(cc->err, "%s$%s", i ? ", " : "\nits arguments are ",
			      call->args[i].name);
	return -EINVAL;
}

/* Under a wildcard, a call whose structure cannot be shown gives its address. */
static int find_shown(struct kt_compiler *cc, const struct kt_hook *hook, int index,
		      struct kt_reading *reading)
{
	int rc;

	if (!hook->call || hook->call->args[index].kind != KT_ARG_POINTER)
		return 0;
	rc = kt_syscall_need_memory(cc, hook, index, reading);
	if (!rc || !hook->is_matched)
		return rc;
	reading->caveat = kt_cc_printf(cc, "this is only an address at %s: %s", hook->site->name,
				       cc->err->msg);
	*cc->err = (struct kt_err){ 0 };
	return 0;
}

static int find_argument(struct kt_compiler *cc, const struct kt_hook *hook,
			 const struct kt_path *path, struct kt_reading *reading)
{
	const struct kt_syscall *call = hook->call;
	const char *name = path->root->text;
	bool shown = *name == '$', is_string = path->is_string && !shown;
	int index = position(name + shown);
	int named = call && index < 0 ? kt_syscall_arg_index(call, name + shown) : -1;

	index = kt_max(index, named);
	if (index < 0)
		return no_argument(cc, call, name);
	if (is_string && path->step != KT_STEP_BYTES)
		path = kt_reading_narrow(reading, path->parent);
	if (path->parent || (is_string && !(call && kt_syscall_string_args(call) >> index & 1)))
		return kt_buffer_find(cc, hook, index, reading);
	reading->number = index;
	reading->needs = KT_NEEDS_ARGS;
	reading->read = shown ? read_shown_argument : is_string ? read_string : read_argument;
	if (call && (shown || is_string) && kt_arg_is_text(call->args[index].kind))
		reading->needs |= KT_NEEDS_STRINGS;
	if (named >= 0 && !reading->bits) {
		reading->bits = 8 * kt_arg_size(call->args[index].kind);
		reading->is_signed = kt_arg_is_signed(call->args[index].kind);
	}
	return shown ? find_shown(cc, hook, index, reading) : 0;
}

/* SystemTap's argstr has data and structures. Other scripts are spared the cost of reading them. */
static bool shows_memory(struct kt_compiler *cc, const struct kt_hook *hook)
{
	return cc->plan && kt_ends_with(cc->options.name, ".stp") &&
	       kt_syscall_access(hook->call, -1) & (hook->is_return ? ~0U : KT_READS) &&
	       kt_plan_can_read_memory(cc->plan);
}

static int syscall_find(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading)
{
	const struct kt_path *path = kt_reading_narrow(reading, reading->path);

	for (size_t i = 0; !path->parent && i < ARRAY_SIZE(specials); i++) {
		if (kt_streq(path->text, specials[i].name) &&
		    (hook->is_return || !specials[i].at_return)) {
			reading->read = specials[i].read;
			reading->needs = specials[i].needs;
			if (reading->read == read_argstr && shows_memory(cc, hook))
				reading->needs |= KT_NEEDS_MEMORY;
			return 0;
		}
	}
	if (!path->parent && kt_is_address_part(path->text))
		return kt_address_find(cc, hook, reading);
	return find_argument(cc, hook, path, reading);
}

static const char *c_type(unsigned int kind)
{
	if (kind == KT_ARG_PATH || kind == KT_ARG_STRING)
		return "const char *";
	if (kind == KT_ARG_POINTER || kind == KT_ARG_ARGV)
		return "void *";
	if (kt_arg_size(kind) == 4)
		return kt_arg_is_signed(kind) ? "int" : "unsigned int";
	return kt_arg_is_signed(kind) ? "long" : "unsigned long";
}

static void syscall_variables(struct kt_compiler *cc, struct kt_hook *hook, bool all,
			      kt_hook_variables *list)
{
	const struct kt_syscall *call = hook->call;

	if (all && hook->is_return)
		kt_list_push(cc, list, (struct kt_hook_variable){ "return", "long" });
	for (unsigned int i = 0; call && i < kt_syscall_nr_args(call); i++)
		kt_list_push(cc, list,
			     (struct kt_hook_variable){ call->args[i].name,
							c_type(call->args[i].kind) });
	for (unsigned int i = 0; !call && i < KT_SYSCALL_ARGS; i++)
		kt_list_push(cc, list,
			     (struct kt_hook_variable){ kt_cc_printf(cc, "arg%u", i + 1), "long" });
}

static void want(struct kt_syscall_set *set, const struct kt_syscall *call)
{
	if (call)
		kt_syscall_set_add(set, call);
	else
		set->all = true;
}

static int syscall_plan(struct kt_compiler *cc, struct kt_hook *hook)
{
	struct kt_syscall_request *request = &kt_provider_state(cc)->syscalls;

	if (hook->anywhere)
		return kt_mistake(cc->err, "a system call is always its own task's, so "
					   "ignore_target() does not apply; use -a to trace all");
	kt_provider_state(cc)->has_syscalls = true;
	if (hook->is_return)
		want(&request->returns, hook->call);
	if (!hook->is_return || (hook->needs & (KT_NEEDS_ARGS | KT_NEEDS_ENTRY)))
		want(&request->entries, hook->call);
	if (hook->needs & KT_NEEDS_STRINGS)
		want(&request->strings, hook->call);
	if (hook->needs & KT_NEEDS_MEMORY) {
		want(hook->is_return ? &request->memory : &request->early, hook->call);
		request->data_bytes =
			kt_max(request->data_bytes,
			       hook->needs & KT_NEEDS_DATA ?
				       (u32)kt_min(cc->limits.string, KT_MAX_DATA_BYTES) :
				       KT_SHOWN_BYTES);
	}
	request->stack |= (hook->needs & KT_NEEDS_STACK) != 0;
	request->ustack |= (hook->needs & KT_NEEDS_USTACK) != 0;
	return 0;
}

static const struct kt_hook_ops syscall_ops = {
	KT_CLASS_SYSCALL, syscall_find, NULL, syscall_variables, NULL, syscall_plan,
};

const struct kt_field *kt_syscall_argument_field(struct kt_compiler *cc,
						 const struct kt_syscall *call, s64 index)
{
	const char *name = kt_cc_printf(cc, "sys_enter_%s", kt_syscall_event_name(call));
	const struct kt_event *event;
	struct kt_tracefs *fs;

	if (kt_plan_tracefs(cc->plan, &fs, NULL) ||
	    kt_tracefs_event(fs, "syscalls", name, &event, NULL))
		return NULL;
	/* The decoder gives arm64's clone its last two arguments in x86's order. */
	if (kt_syscall_abi_native() == KT_ABI_ARM64 && kt_streq(call->name, "clone") && index >= 3)
		index = 7 - index;
	index += FIRST_ARG_FIELD;
	kt_vec_for_each(&event->fields, field)
		if (!(*field)->is_common && !index--)
			return (*field)->type == KT_TYPE_INT ? *field : NULL;
	return NULL;
}

bool kt_syscall_kernel_value(struct kt_compiler *cc, const struct kt_hook *hook,
			     const struct kt_reading *reading, struct kt_kernel_value *value)
{
	value->size = reading->bits ? reading->bits / 8 : 8;
	value->is_signed = reading->is_signed || !reading->bits;
	if (reading->read == read_number && hook->call) {
		value->number = kt_syscall_nr(hook->call, kt_syscall_abi_native());
		return true;
	}
	if (reading->read == read_name && hook->call) {
		value->text = hook->call->name;
	} else if (reading->read == read_result) {
		value->format = &kt_syscall_result_field;
	} else if (reading->read == read_number) {
		value->field = "id";
	} else if (reading->read == read_argument && hook->call) {
		value->format = kt_syscall_argument_field(cc, hook->call, reading->number);
		value->at_entry = hook->is_return;
	}
	if (value->format)
		value->field = value->format->name;
	return value->text || value->field;
}

static struct kt_hook *add_site(struct kt_compiler *cc, const struct kt_provider *provider,
				kt_sites *sites, const struct kt_syscall *call)
{
	bool is_return = provider->variant & RETURN;
	struct kt_hook *hook =
		kt_hook_add(cc, sites, provider,
			    kt_cc_printf(cc, "syscall%s%s%s", call ? "." : "_",
					 call ? call->name : "any", is_return ? ".return" : ""));

	hook->call = call;
	hook->is_return = is_return;
	hook->function = call ? kt_cc_printf(cc, "sys_%s", call->name) : "";
	hook->site->prologue = kt_syscall_prologue(cc, call, is_return);
	return hook;
}

/* Calls of other machines, which portable scripts name. Like SystemTap, take them as silent. */
static bool is_foreign(const char *name)
{
	static const char *const names[] = {
		"send",	       "recv",	      "compat_*",     "socketcall",  "waitpid",
		"mmap2",       "*stat64",     "*id16",	      "llseek",	     "ipc",
		"sigaction",   "sigprocmask", "sigreturn",    "signal",	     "sigsuspend",
		"nice",	       "*[a-z]32",    "*own16",	      "*statfs64",   "fstatat64",
		"*truncate64", "fcntl64",     "fadvise64_64", "mmap_pgoff",  "oldumount",
		"olduname",    "readdir",     "sigpending",   "s[gs]etmask", "stime",
		"ugetrlimit",  "pselect7",    "bdflush",      "gethostname", "ni_syscall",
		"timerfd",     "tux"
	};

	return kt_matches_any(name, names);
}

/* The table's name, or a glob, for what SystemTap calls @name. */
static const char *own_name(const char *name)
{
	static const char *const pairs[][2] = {
		{ "pread", "pread64" },	 { "pwrite", "pwrite64" }, { "fstatat", "newfstatat" },
		{ "umount", "umount2" }, { "sysctl", "_sysctl" },  { "getdents", "getdents*" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (kt_streq(name, pairs[i][0]))
			return pairs[i][1];
	return name;
}

static int resolve(struct kt_compiler *cc, const struct kt_provider *provider,
		   const struct kt_point *point, kt_sites *sites)
{
	enum kt_syscall_abi abi = cc->trace ? kt_abi_of_trace(cc->trace) : kt_syscall_abi_native();
	const char *name = provider->variant & ANY ? NULL : point->parts.items[1].name;
	struct kt_suggest near = { .wanted = name };
	bool is_wild = name && kt_is_glob(name);
	size_t before = sites->len;

	name = name ? own_name(name) : NULL;
	if (!name || (!kt_is_glob(name) && kt_syscall_by_name(name))) {
		add_site(cc, provider, sites, name ? kt_syscall_by_name(name) : NULL);
		return 0;
	}
	for (const struct kt_syscall *call = kt_syscalls; call < kt_syscalls + kt_nr_syscalls;
	     call++) {
		if (!kt_is_glob(name))
			kt_suggest_offer(&near, call->name);
		if (!fnmatch(name, call->name, 0) && kt_syscall_nr(call, abi) >= 0)
			add_site(cc, provider, sites, call)->is_matched = is_wild;
	}
	if (sites->len > before || is_foreign(name))
		return 0;
	kt_err_set(cc->err, true, "no system call is named '%s'", name);
	kt_suggest_append(&near, cc->err);
	return -ENOENT;
}

static void warn_successors(struct kt_compiler *cc, const struct kt_site *site,
			    struct kt_syscall_set *probed)
{
	const struct kt_syscall *call = kt_hook_of(site)->call;
	const char *all = kt_syscall_successors(call);
	const struct kt_syscall *usual =
		all ? kt_syscall_by_name(kt_cc_dup(cc, all, strcspn(all, ","))) : NULL;

	if (!usual || kt_syscall_set_has(probed, usual))
		return;
	kt_warn(&cc->log, "syscall.%s misses what C libraries call in its place: also probe %s",
		call->name, all);
	kt_syscall_set_add(probed, usual);
}

void kt_syscall_warn_successors(struct kt_compiler *cc)
{
	struct kt_syscall_set probed = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		kt_vec_for_each(&cc->handlers, handler) {
			if ((*handler)->provider->ops != &syscall_ops)
				continue;
			kt_vec_for_each(&(*handler)->sites, site) {
				if (!pass)
					want(&probed, kt_hook_of(*site)->call);
				else if (kt_hook_of(*site)->call)
					warn_successors(cc, *site, &probed);
			}
		}
	}
}

const struct kt_provider kt_syscall_providers[] = {
	{ "syscall.NAME",
	  "Entry to the system calls that a name or a glob matches. It has name, argstr, and each "
	  "argument: fd and $fd are numbers; a path such as filename is quoted, and "
	  "filename_unquoted is not; flags_str has flags by name. SystemTap's names are there too, "
	  "such as oldpath, sig_name, buf_str and uaddr_ip.",
	  resolve, 0, &syscall_ops },
	{ "syscall.NAME.return",
	  "Their return, with name, retval and retstr. The arguments are there as $fd, "
	  "user_string($filename) and $$argstr, and what the call wrote as user_string($buf).",
	  resolve, RETURN, &syscall_ops },
	{ "nd_syscall.NAME", "The same as syscall.NAME; so is tp_syscall.NAME.", resolve, 0,
	  &syscall_ops },
	{ "nd_syscall.NAME.return", NULL, resolve, RETURN, &syscall_ops },
	{ "tp_syscall.NAME", NULL, resolve, 0, &syscall_ops },
	{ "tp_syscall.NAME.return", NULL, resolve, RETURN, &syscall_ops },
	{ "syscall_any",
	  "Entry to any system call, with name, syscall_nr, argstr, and arg1 to arg6.", resolve,
	  ANY, &syscall_ops },
	{ "syscall_any.return", "Any return, with name, syscall_nr, retval and retstr.", resolve,
	  ANY | RETURN, &syscall_ops },
	{ 0 },
};
