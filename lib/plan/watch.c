#include "plan/watch.h"

#include <ctype.h>
#include <unistd.h>

#include "base/suggest.h"
#include "plan/site/source/source.h"
#include "symbols/demangle.h"
#include "trace/own.h"

#define FIRST_ID 65400 /* between those of a batch and those of trace/own.c */
#define MAX_WATCHES 16 /* no CPU has more */
#define MAX_LEN 8

struct wanted {
	struct kt_plan *plan;
	const char *name, *rest; /* the variable, and what picks a part of it */
	struct kt_watch watch;
	u64 size;
	struct kt_err *err;
};

static int pick_part(struct wanted *w, struct kt_binary *image)
{
	struct kt_dwarf_variable variable;
	struct kt_fetch fetch;
	char *end;
	int rc;

	if (*w->rest == '+') {
		u64 offset = strtoull(w->rest + 1, &end, 0);

		if (*end || !isdigit((u8)w->rest[1]) || (w->size && offset >= w->size))
			return kt_mistake(w->err, "'%s' is not an offset within %s", w->rest,
					  w->name);
		w->watch.addr += offset;
		w->size -= w->size ? offset : 0;
		return 0;
	}
	if (!image || !kt_binary_dwarf(image))
		return kt_needs_dwarf(image, "a part of a variable", w->err);
	if (kt_dwarf_global(image->dwarf, NULL, w->name, NULL, &variable))
		return kt_mistake(w->err, "the type of %s is unknown; write %s+OFFSET", w->name,
				  w->name);
	kt_fetch_init(&fetch, "\\0", variable.type);
	fetch.nr_loads = 1;
	rc = kt_fetch_chain(&fetch, w->rest, w->err);
	if (!rc && fetch.nr_loads > 1)
		return kt_mistake(
			w->err, "a watchpoint has a fixed address, so it cannot follow a pointer");
	w->watch.addr += (u64)fetch.offsets[0];
	w->size = fetch.bits ? (fetch.bit_offset + fetch.bits + 7) / 8 : fetch.type->size;
	return rc;
}

static int in_kernel(struct wanted *w)
{
	const struct kt_ksym *sym;
	int rc = kt_plan_kallsyms(w->plan, &w->watch.syms, w->err);

	if (rc)
		return rc;
	sym = kt_kallsyms_find(w->watch.syms, w->name, NULL);
	if (!sym) {
		kt_err_set(
			w->err, true,
			"there is no variable '%s' in %s/proc/kallsyms, which has the kernel's with CONFIG_KALLSYMS_ALL; for a library's, write watch:FILE:%s",
			w->name, kt_plan_is_scoped(w->plan) ? "the target's program or in " : "",
			w->name);
		return -ENOENT;
	}
	if (kt_ksym_is_code(sym))
		return kt_mistake(w->err, "%s is a function; use kprobe:%s", w->name, w->name);
	if (kt_kallsyms_find(w->watch.syms, w->name, sym))
		return kt_mistake(
			w->err,
			"the kernel has several variables called %s; give the address of one, from /proc/kallsyms",
			w->name);
	if (sym->addr >> 63 == 0)
		return kt_fail(
			w->err, -EOPNOTSUPP,
			"%s has no one address: each CPU has its own, or the kernel hides addresses from this user",
			w->name);
	w->watch.addr = sym->addr;
	w->size = kt_kallsyms_size(w->watch.syms, sym);
	return *w->rest ? pick_part(w, *w->rest == '+' ? NULL :
							 kt_kernel_image(w->plan, sym->module)) :
			  0;
}

/* Without randomising, the kernel puts a program two thirds of the way up. */
static int predict_bias(struct wanted *w, struct kt_binary *binary)
{
	u64 align = (u64)getpagesize(), top = 2ULL << (63 - __builtin_clzll((uintptr_t)&align));
	struct kt_binary *program;
	GElf_Phdr segment;

	if (kt_binary_open(w->plan, NULL, &program, NULL) ||
	    !kt_elf_section(binary->elf, ".interp", NULL) ||
	    (program != binary && kt_elf_section(binary->elf, ".gnu.version_d", NULL)))
		return kt_fail(
			w->err, -EOPNOTSUPP,
			"where %s will be is not known before the command runs; start it, and attach with -x",
			binary->path);
	for (int i = 0; gelf_getphdr(kt_elf_handle(binary->elf), i, &segment); i++)
		if (segment.p_type == PT_LOAD && __builtin_popcountll(segment.p_align) == 1)
			align = kt_max(align, segment.p_align);
	w->watch.bias = (top - 4096) / 3 * 2 & ~(align - 1);
	w->watch.needs_fixed_layout = true;
	kt_resolver_warn(
		w->plan,
		"the command runs without random addresses, so that its variables can be watched from its start");
	return 0;
}

static int find_bias(struct wanted *w, struct kt_binary *binary)
{
	const struct kt_target *target = &w->plan->target;
	bool found = false;
	GElf_Ehdr header;
	u64 bias;

	if (!kt_plan_is_scoped(w->plan) || target->cgroup)
		return kt_mistake(
			w->err,
			"a program's variable is watched in a command or a process; add -c or -x, and leave out -a");
	if (gelf_getehdr(kt_elf_handle(binary->elf), &header) && header.e_type == ET_EXEC)
		return 0;
	if (!target->pids.len)
		return predict_bias(w, binary);
	kt_vec_for_each(&target->pids, pid) {
		if (!kt_binary_bias(binary, *pid, &bias))
			continue;
		if (found && bias != w->watch.bias)
			return kt_mistake(
				w->err,
				"the processes have %s at different addresses; attach to one",
				w->name);
		w->watch.bias = bias;
		found = true;
	}
	return found ? 0 : kt_fail(w->err, -ESRCH, "the target has not loaded %s", binary->path);
}

/* -ENOENT if it has no such variable. */
static int in_program(struct wanted *w, struct kt_binary *binary)
{
	const struct kt_elf_symbol *symbols, *found = NULL;
	KT_AUTO_BUF struct kt_buf plain = { 0 };
	struct kt_suggest near = { .wanted = w->name };
	size_t count;

	if (kt_elf_symbols(binary->elf, &symbols, &count))
		return kt_nomem(w->err);
	for (const struct kt_elf_symbol *it = symbols; count--; it++) {
		if (it->type != STT_OBJECT)
			continue;
		plain.len = 0;
		kt_demangle(&plain, it->name, false);
		kt_suggest_offer(&near, kt_buf_str(&plain));
		if (!kt_streq(it->name, w->name) && !kt_streq(kt_buf_str(&plain), w->name))
			continue;
		if (found && found->addr != it->addr)
			return kt_mistake(
				w->err,
				"%s has several variables called %s; attach with -x, and give the address of one",
				binary->path, w->name);
		found = it;
	}
	if (!found) {
		kt_err_set(w->err, true, "%s has no variable '%s' with a fixed address",
			   binary->path, w->name);
		kt_suggest_append(&near, w->err);
		return -ENOENT;
	}
	if (find_bias(w, binary))
		return -EINVAL;
	w->watch.binary = binary;
	w->watch.addr = found->addr + w->watch.bias;
	w->size = found->size;
	w->plan->mappings = true;
	return *w->rest && pick_part(w, binary) ? -EINVAL : 0;
}

/* A program gets its own copy of a library's variable that it uses, and the library uses that. */
static bool has_copy(struct wanted *w, struct kt_binary *library, struct kt_binary **program)
{
	const struct kt_elf_symbol *symbols;
	size_t count;

	if (kt_binary_open(w->plan, NULL, program, NULL) || *program == library ||
	    kt_elf_symbols((*program)->elf, &symbols, &count))
		return false;
	for (const struct kt_elf_symbol *it = symbols; count--; it++)
		if (it->binding != STB_LOCAL && kt_streq(it->name, w->name))
			return true;
	return false;
}

static int locate(struct wanted *w, const char *file)
{
	struct kt_binary *binary, *program;
	char *end;
	int rc;

	if (kt_starts_with(w->name, "0x")) {
		w->watch.addr = strtoull(w->name, &end, 16);
		if (*end || *w->rest)
			return kt_mistake(w->err, "'%s%s' is not an address", w->name, w->rest);
		if (w->watch.addr >> 63)
			return kt_plan_kallsyms(w->plan, &w->watch.syms, w->err);
		return kt_plan_is_scoped(w->plan) ?
			       0 :
			       kt_mistake(w->err, "%s is a program's address; add -x", w->name);
	}
	if (file && kt_streq(file, "kernel"))
		return in_kernel(w);
	rc = kt_binary_open(w->plan, file, &binary, w->err);
	if (!rc && file && has_copy(w, binary, &program))
		binary = program;
	if (!rc)
		rc = in_program(w, binary);
	else if (!file)
		rc = -ENOENT;
	return rc == -ENOENT && !file ? in_kernel(w) : rc;
}

/* The CPU takes 1, 2, 4 or 8 bytes, at a multiple of that. */
static int fit_length(struct wanted *w, struct kt_watch_request request)
{
	u64 len = MAX_LEN;

	if (request.len && (request.len > MAX_LEN || __builtin_popcountll(request.len) != 1 ||
			    w->watch.addr % request.len))
		return kt_mistake(
			w->err,
			"a watchpoint covers 1, 2, 4 or 8 bytes, at an address that is a multiple of that");
	while (len > 1 && (len > (request.len ?: w->size ?: 1) || w->watch.addr % len))
		len /= 2;
	w->watch.len = (u32)len;
	/* kallsyms has no sizes, only the distance to the next symbol. */
	if (!request.len && w->size > len && (w->watch.binary || (*w->rest && *w->rest != '+')))
		kt_doubt(&w->plan->log, "skipped-probes",
			 "%s has %" PRIu64 " bytes, and only the first %" PRIu64
			 " are watched; pick a part, as in %s+8/4",
			 request.variable, w->size, len, w->name);
	return 0;
}

static int make_format(struct kt_plan *plan, struct kt_plan_event *event, int id,
		       struct kt_err *err)
{
	return kt_own_event(
		&plan->fs->formats, event->system, event->name, id,
		"\tfield:u64 addr;\toffset:8;\tsize:8;\tsigned:0;\n"
		"\tfield:u64 ip;\toffset:16;\tsize:8;\tsigned:0;\n"
		"\tfield:char function[64];\toffset:24;\tsize:64;\tsigned:0;\n",
		"\"function=%s ip=0x%llx addr=0x%llx\", REC->function, REC->ip, REC->addr",
		&event->event, err);
}

static int add_event(struct kt_plan *plan, const struct kt_watch *like, const char *variable,
		     struct kt_plan_event **event, struct kt_err *err)
{
	char *name = kt_arena_printf(&plan->arena, "%s%.48s%s", isdigit((u8)*variable) ? "_" : "",
				     variable, like->reads ? "_rw" : "");
	struct kt_watch *watch = kt_arena_dup(&plan->arena, like, sizeof(*like));
	int count = 0;

	for (char *c = name; c && *c; c++)
		*c = isalnum((u8)*c) ? *c : '_';
	kt_vec_for_each(&plan->events, it) {
		const struct kt_watch *other = kt_watch_of(*event = *it);

		if (other && other->addr == like->addr && other->len == like->len &&
		    other->reads == like->reads)
			return 0;
		count += other != NULL;
		if (other && name && kt_streq(name, other->event.name))
			name = kt_arena_printf(&plan->arena, "%s_%d", name, count + 1);
	}
	if (count == MAX_WATCHES)
		return kt_mistake(err, "there are too many watchpoints; most CPUs have four");
	if (!watch || !name)
		return kt_nomem(err);
	*event = &watch->event;
	watch->event = (struct kt_plan_event){
		KT_WATCH_SYSTEM,
		name,
		KT_WATCH_SYSTEM,
		name,
		.label = kt_arena_printf(&plan->arena, KT_WATCH_SYSTEM ":%s", variable),
		.own_task = true,
	};
	if (!watch->event.label || kt_vec_push(&plan->events, *event))
		return kt_nomem(err);
	return make_format(plan, *event, FIRST_ID + count, err);
}

int kt_plan_watch(struct kt_plan *plan, struct kt_watch_request request,
		  struct kt_plan_event **event, struct kt_err *err)
{
	size_t len = strcspn(request.variable, "+.[-");
	struct wanted w = { plan, .watch.reads = request.reads, .err = err };
	int rc;

	/* A function's static variable may be called count.0. */
	if (request.variable[len] == '.' && isdigit((u8)request.variable[len + 1]))
		len += 1 + strspn(request.variable + len + 1, "0123456789");
	w.name = kt_arena_dup(&plan->arena, request.variable, len);
	w.rest = request.variable + len;
	if (!w.name)
		return kt_nomem(err);
	rc = kt_plan_tracefs(plan, NULL, err) ?: locate(&w, request.file);
	rc = rc ?: fit_length(&w, request);
	return rc ?: add_event(plan, &w.watch, request.variable, event, err);
}

int kt_plan_watch_spec(struct kt_plan *plan, const char *text, struct kt_plan_event **event,
		       struct kt_err *err)
{
	struct kt_watch_request request = { .reads = kt_ends_with(text, ":rw") };
	char *copy = kt_arena_strdup(&plan->arena, text), *cut, *end = "";

	if (!copy)
		return kt_nomem(err);
	if (request.reads || kt_ends_with(copy, ":w"))
		*strrchr(copy, ':') = '\0';
	cut = strchr(copy, ':');
	if (cut && cut[1] == ':') /* a C++ name */
		cut = NULL;
	request.variable = cut ? cut + 1 : copy;
	if (cut) {
		*cut = '\0';
		request.file = copy;
	}
	cut = strchr(request.variable, '/');
	if (cut) {
		*cut = '\0';
		request.len = strtoull(cut + 1, &end, 10);
	}
	if (*end || (cut && !request.len) || !*request.variable || strchr(text, '(') ||
	    kt_streq(request.variable, "r") || kt_streq(request.variable, "x"))
		return kt_mistake(
			err, "expected watch:[FILE:]VARIABLE[/BYTES][:w or :rw], with no fields");
	return kt_plan_watch(plan, request, event, err);
}
