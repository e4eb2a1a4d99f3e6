/* What can be read at a site: parameters, a mark's arguments, and the return value. */
#include <stdio.h>

#include "base/suggest.h"
#include "plan/site/source/source.h"

#define MAX_NUMBERED 32
#define FLOAT_REGISTERS 8

#define UNKNOWN_PLACE "is passed in a way that cannot be told from its type"

static const struct kt_abi *abi_of(const struct kt_probe_site *site)
{
	return site->binary ? site->binary->abi : kt_abi_native();
}

/* Whether the calling convention no longer holds there. */
static bool is_within(const struct kt_probe_site *site)
{
	return site->source && !site->source->starts;
}

/* The name of the system call that @site wraps, or NULL. */
static const char *wrapped_call(const struct kt_probe_site *site)
{
	const struct kt_abi *abi = abi_of(site);

	if (site->kind != KT_SITE_KERNEL || !abi || is_within(site) ||
	    !kt_starts_with(site->name, abi->syscall_prefix))
		return NULL;
	return site->name + strlen(abi->syscall_prefix);
}

/* Returns whether @at is somewhere that a probe can read. */
static bool fetch_at(const struct kt_storage *at, const struct kt_ctype *type,
		     struct kt_fetch *fetch)
{
	char base[KT_FETCH_MAX_TEXT + 1];

	if (at->kind == KT_LOCATION_CONSTANT)
		snprintf(base, sizeof(base), "\\%" PRId64, at->value);
	else if (at->kind == KT_LOCATION_REGISTER || at->kind == KT_LOCATION_MEMORY)
		snprintf(base, sizeof(base), "%%%s", at->name);
	else
		return false;
	kt_fetch_init(fetch, base, type);
	if (at->kind == KT_LOCATION_MEMORY)
		fetch->offsets[fetch->nr_loads++] = at->value;
	fetch->bit_offset = at->shift;
	fetch->bits = at->shift ? 8 : 0;
	return true;
}

/* A wrapper's one parameter points to the registers that the caller of the system call had. */
static void fetch_syscall_arg(const struct kt_abi *abi, size_t index, const struct kt_ctype *type,
			      struct kt_fetch *fetch)
{
	fetch_at(&(struct kt_storage){ KT_LOCATION_MEMORY, abi->args[0], abi->syscall_args[index] },
		 type, fetch);
	fetch->user = true;
}

static bool is_all_integers(const struct kt_ctype *type, int *budget)
{
	struct kt_members members;

	if (--*budget < 0)
		return false;
	if (type->kind == KT_CTYPE_ARRAY)
		return is_all_integers(type->target, budget);
	if (type->kind != KT_CTYPE_STRUCT)
		return type->kind != KT_CTYPE_FLOAT;
	if (kt_ctype_members(type, &members) || !members.len)
		return false;
	for (size_t i = 0; i < members.len; i++)
		if (!is_all_integers(members.items[i].type, budget))
			return false;
	return true;
}

/* Follows the calling convention through a list of parameters, for as long as that is certain. */
struct convention {
	const struct kt_abi *abi;
	bool is_c, lost;
	size_t integers, floats;
};

static struct convention convention_for(const struct kt_abi *abi,
					const struct kt_signature *signature, bool is_c,
					bool certain)
{
	struct convention cc = { abi, is_c, !abi || !certain };

	if (abi && abi->result_takes_arg && signature->returns->kind == KT_CTYPE_STRUCT) {
		/* In C++ a small one may come back through memory too. */
		cc.lost |= !signature->returns->size || (signature->returns->size <= 16 && !is_c);
		cc.integers = signature->returns->size > 16;
	}
	return cc;
}

/* Gives the next parameter's place, or why it has none that can be read. */
static const char *convention_next(struct convention *cc, const struct kt_ctype *type,
				   struct kt_storage *at)
{
	bool is_struct = type->kind == KT_CTYPE_STRUCT;
	int budget = 64;

	if (type->kind == KT_CTYPE_FLOAT) {
		cc->lost |= type->size > 8 || ++cc->floats > FLOAT_REGISTERS;
		return "is in a floating-point register, which probes cannot read";
	}
	cc->lost |= !type->size || type->size > (is_struct && cc->is_c ? 16 : 8) ||
		    !is_all_integers(type, &budget);
	if (cc->lost)
		return UNKNOWN_PLACE;
	*at = kt_abi_argument(cc->abi, cc->integers++, false);
	if (type->size > 8) {
		cc->lost = kt_abi_argument(cc->abi, cc->integers++, false).kind !=
			   KT_LOCATION_REGISTER;
		return "is a struct that is spread over two registers; read them as argN";
	}
	/* One register either way, but C++ may put the object's address in it. */
	return is_struct && !cc->is_c ? UNKNOWN_PLACE : NULL;
}

static int make_variables(struct kt_plan *plan, struct kt_site_frame *frame)
{
	const struct kt_members *params = &frame->signature.params;

	frame->variables = kt_arena_array(&plan->arena, params->len + 1, sizeof(*frame->variables));
	if (!frame->variables)
		return -ENOMEM;
	for (size_t i = 0; i < params->len; i++) {
		frame->variables[i].name = params->items[i].name;
		frame->variables[i].type = params->items[i].type;
	}
	frame->typed = true;
	return 0;
}

/* @told is where DWARF has each parameter, or NULL. */
static void place_variables(struct kt_site_frame *frame, struct convention cc,
			    const struct kt_storage *told, bool optimised)
{
	for (size_t i = 0; i < frame->signature.params.len; i++) {
		struct kt_variable *variable = &frame->variables[i];
		struct kt_storage at = { KT_LOCATION_UNKNOWN };

		variable->unavailable = convention_next(&cc, variable->type, &at);
		if (told && told[i].kind) {
			at = told[i];
			variable->unavailable = NULL;
		} else if (optimised && variable->type->kind != KT_CTYPE_FLOAT) {
			variable->unavailable = KT_OPTIMISED_OUT;
		}
		if (!variable->unavailable)
			fetch_at(&at, variable->type, &variable->fetch);
	}
}

/* The names and types are those of the call's tracepoint. */
static int load_syscall(struct kt_plan *plan, const struct kt_probe_site *site,
			struct kt_site_frame *frame)
{
	struct kt_member *params = kt_arena_array(&plan->arena, KT_SYSCALL_ARGS, sizeof(*params));
	const struct kt_event *event;
	struct kt_btf *btf;
	char name[128];
	size_t count = 0;

	if (!params)
		return -ENOMEM;
	snprintf(name, sizeof(name), "sys_enter_%s", wrapped_call(site));
	if (kt_plan_tracefs(plan, NULL, NULL) ||
	    kt_tracefs_event(plan->fs, "syscalls", name, &event, NULL))
		return 0;
	kt_vec_for_each(&event->fields, it) {
		const struct kt_field *field = *it;

		if (field->is_common || kt_starts_with(field->name, "__") ||
		    count == KT_SYSCALL_ARGS)
			continue;
		params[count].name = field->name;
		if (kt_plan_btf(plan, &btf, NULL) ||
		    kt_btf_type(btf, NULL, field->c_type, &params[count].type, NULL))
			params[count].type = kt_ctype_int(8, true);
		count++;
	}
	frame->signature = (struct kt_signature){ kt_ctype_int(8, true), { params, count } };
	if (make_variables(plan, frame))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		fetch_syscall_arg(abi_of(site), i, params[i].type, &frame->variables[i].fetch);
	return 0;
}

static int load_kernel(struct kt_plan *plan, const struct kt_probe_site *site,
		       struct kt_site_frame *frame)
{
	struct kt_btf *btf;
	int rc;

	if (wrapped_call(site))
		return load_syscall(plan, site, frame);
	rc = kt_plan_btf(plan, &btf, NULL);
	rc = rc ?: kt_btf_function(btf, site->module, site->name, &frame->signature);
	if (rc)
		return rc == -ENOMEM ? rc : 0;
	if (make_variables(plan, frame))
		return -ENOMEM;
	place_variables(frame, convention_for(abi_of(site), &frame->signature, true, true), NULL,
			false);
	return 0;
}

static int load_user(struct kt_plan *plan, const struct kt_probe_site *site,
		     struct kt_site_frame *frame)
{
	struct kt_dwarf *dwarf = kt_binary_dwarf(site->binary);
	struct kt_dwarf_function function;
	int rc = dwarf ? kt_dwarf_function(dwarf, site->callee ?: site->addr, &function) : -ENOENT;
	bool optimised;

	if (rc)
		return rc == -ENOMEM ? rc : 0;
	frame->signature = function.signature;
	if (make_variables(plan, frame))
		return -ENOMEM;
	optimised = site->is_clone || function.own_convention;
	place_variables(frame,
			convention_for(abi_of(site), &frame->signature, function.is_c, !optimised),
			function.locations, optimised);
	return 0;
}

/* By its distance from the probe. The kernel's own way, @+OFFSET, reads the wrong place in 5.10. */
static bool fetch_global(const struct kt_probe_site *site, const struct kt_storage *at,
			 const struct kt_ctype *type, struct kt_fetch *fetch)
{
	const struct kt_elf_symbol *symbols, *found = NULL;
	char base[32];
	size_t count;

	if (at->kind != KT_LOCATION_SYMBOL || kt_elf_symbols(site->binary->elf, &symbols, &count))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!kt_streq(symbols[i].name, at->name))
			continue;
		if (found && found->addr != symbols[i].addr)
			return false;
		found = &symbols[i];
	}
	if (!found)
		return false;
	snprintf(base, sizeof(base), "%+" PRId64 "(%%%s)",
		 (s64)(found->addr + (u64)at->value - site->addr),
		 abi_of(site)->machine == EM_AARCH64 ? "pc" : "ip");
	kt_fetch_init(fetch, base, type);
	return true;
}

static int load_mark(struct kt_plan *plan, const struct kt_probe_site *site,
		     struct kt_site_frame *frame)
{
	struct kt_usdt_arg args[KT_USDT_MAX_ARGS];
	int count = kt_usdt_args(site->mark, abi_of(site), &plan->arena, args);
	struct kt_member *params = kt_arena_array(&plan->arena, KT_USDT_MAX_ARGS, sizeof(*params));

	if (count < 0 || !params)
		return -ENOMEM;
	for (int i = 0; i < count; i++) {
		params[i].name = kt_arena_printf(&plan->arena, "arg%d", i + 1);
		params[i].type = kt_ctype_int(args[i].size, args[i].is_signed);
		if (!params[i].name)
			return -ENOMEM;
	}
	frame->signature = (struct kt_signature){ kt_ctype_void(), { params, (size_t)count } };
	if (make_variables(plan, frame))
		return -ENOMEM;
	for (int i = 0; i < count; i++) {
		struct kt_variable *variable = &frame->variables[i];

		if (!fetch_at(&args[i].at, variable->type, &variable->fetch) &&
		    !fetch_global(site, &args[i].at, variable->type, &variable->fetch))
			variable->unavailable = "is at a place that probes cannot read";
	}
	return 0;
}

struct kt_site_frame *kt_site_frame(struct kt_plan *plan, const struct kt_probe_site *site)
{
	static int (*const loaders[])(struct kt_plan *, const struct kt_probe_site *,
				      struct kt_site_frame *) = {
		[KT_SITE_KERNEL] = load_kernel,
		[KT_SITE_USER] = load_user,
		[KT_SITE_MARK] = load_mark,
	};
	struct kt_resolver *resolver = kt_resolver_of(plan);
	/* An entry and its return share the text of their place. */
	struct kt_site_frame *frame =
		resolver ? kt_map_put_int(&resolver->frames, (uintptr_t)site->place) : NULL;

	if (frame && !frame->loaded)
		frame->loaded =
			!(is_within(site) ? kt_load_scope : loaders[site->kind])(plan, site, frame);
	return frame && frame->loaded ? frame : NULL;
}

int kt_site_variables(struct kt_plan *plan, const struct kt_probe_site *site,
		      const struct kt_variable **variables, size_t *count, struct kt_err *err)
{
	const struct kt_site_frame *frame = kt_site_frame(plan, site);

	if (!frame)
		return kt_nomem(err);
	*variables = frame->variables;
	*count = frame->typed ? frame->signature.params.len : 0;
	return 0;
}

/* The N of "argN", or 0. */
static size_t arg_number(const char *name)
{
	size_t digits = kt_starts_with(name, "arg") ? strspn(name + 3, "0123456789") : 0;

	return digits && digits <= 2 && !name[3 + digits] ? strtoul(name + 3, NULL, 10) : 0;
}

static int numbered_arg(const struct kt_probe_site *site, size_t number, struct kt_fetch *fetch,
			struct kt_err *err)
{
	const struct kt_ctype *type = kt_ctype_int(8, true);
	const struct kt_abi *abi = abi_of(site);
	bool go = kt_site_is_go(site);
	struct kt_storage at;

	if (!abi)
		return kt_fail(
			err, -EOPNOTSUPP,
			"ktrace knows where arguments are only on x86-64 and arm64; name the register or stack slot, as in %%ax or $stack1");
	at = kt_abi_argument(abi, number - 1, go);
	if (wrapped_call(site) && number <= KT_SYSCALL_ARGS) {
		fetch_syscall_arg(abi, number - 1, type, fetch);
		return 0;
	}
	if (!wrapped_call(site) && number <= MAX_NUMBERED && fetch_at(&at, type, fetch))
		return 0;
	kt_err_set(err, true, "%s has no argument %zu", site->name, number);
	return -ENOENT;
}

static int no_variable(struct kt_plan *plan, const struct kt_probe_site *site,
		       const struct kt_site_frame *frame, const char *name, struct kt_err *err)
{
	const struct kt_variable *locals;
	size_t nr_locals = 0;
	struct kt_suggest near = { .wanted = name };
	struct kt_name_list all = { 0 };

	if (!frame->typed) {
		kt_err_set(err, true,
			   "cannot find '%s': there is no %s for %s; use arg1, arg2 and so on%s",
			   name, site->binary ? "DWARF" : "BTF", site->symbol,
			   site->binary ? ", or build with -g" : "");
		return -ENOENT;
	}
	for (size_t i = 0; i < frame->signature.params.len; i++) {
		kt_suggest_offer(&near, frame->variables[i].name);
		kt_name_list_add(&all, frame->variables[i].name);
	}
	if (site->source)
		kt_site_locals(plan, site, &locals, &nr_locals, NULL);
	for (size_t i = 0; i < nr_locals; i++) {
		kt_suggest_offer(&near, locals[i].name);
		kt_name_list_add(&all, locals[i].name);
	}
	kt_err_set(err, true, "%s has no %s '%s' (it has %s)", site->title ?: site->name,
		   site->mark	? "argument" :
		   site->source ? "variable" :
				  "parameter",
		   name, all.count ? kt_name_list_text(&all) : "none");
	kt_suggest_append(&near, err);
	return -ENOENT;
}

static int named_arg(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		     struct kt_fetch *fetch, struct kt_err *err)
{
	const struct kt_site_frame *frame = kt_site_frame(plan, site);
	int rc;

	if (!frame)
		return kt_nomem(err);
	for (size_t i = 0; frame->typed && i < frame->signature.params.len; i++) {
		const struct kt_variable *variable = &frame->variables[i];

		if (!kt_streq(variable->name, name))
			continue;
		if (variable->unavailable)
			return kt_site_unavailable(plan, site, variable, err);
		if (site->is_clone && site->kind == KT_SITE_KERNEL && site->optional)
			kt_resolver_warn(
				plan,
				"%s is a compiler's copy of %s; the arguments there may differ",
				site->symbol, site->name);
		*fetch = variable->fetch;
		return 0;
	}
	rc = kt_site_local(plan, site, name, fetch, err);
	return rc == -ESRCH ? no_variable(plan, site, frame, name, err) : rc;
}

/* Within a function, argN is the parameter that would have been passed there. */
static int counted_arg(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		       struct kt_fetch *fetch, struct kt_err *err)
{
	const struct kt_site_frame *frame = kt_site_frame(plan, site);
	size_t left = arg_number(name);
	int rc;

	for (size_t i = 0; frame && left && i < frame->signature.params.len; i++) {
		left -= frame->variables[i].type->kind != KT_CTYPE_FLOAT;
		name = left ? name : frame->variables[i].name;
	}
	rc = named_arg(plan, site, name, fetch, err);
	if (!rc && !fetch->addend && (!fetch->nr_loads || fetch->type->size == 8))
		fetch->type = kt_ctype_int(8, true);
	return rc;
}

/* Asks the kernel to save the register at entry, for the return probe to read. */
static int keep_from_entry(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
			   struct kt_fetch *fetch, struct kt_err *err)
{
	const struct kt_abi *abi = abi_of(site);
	int rc = kt_plan_tracefs(plan, NULL, err);

	if (rc)
		return rc;
	if (site->kind == KT_SITE_KERNEL && kt_feature(plan->fs, KT_FEATURE_ENTRY_ARGS)) {
		for (size_t i = 0; abi->args[i]; i++) {
			if (kt_streq(fetch->base + 1, abi->args[i])) {
				snprintf(fetch->base, sizeof(fetch->base), "$arg%zu", i + 1);
				return 0;
			}
		}
	}
	return kt_fail(err, -EOPNOTSUPP,
		       "'%s' cannot be read when %s returns%s; read it in a probe on the entry",
		       name, site->name,
		       site->kind == KT_SITE_KERNEL &&
				       !kt_feature(plan->fs, KT_FEATURE_ENTRY_ARGS) ?
			       " before Linux 6.9" :
			       "");
}

int kt_site_variable(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		     struct kt_fetch *fetch, struct kt_err *err)
{
	size_t number = site->mark ? 0 : arg_number(name);
	int rc = !number	 ? named_arg(plan, site, name, fetch, err) :
		 is_within(site) ? counted_arg(plan, site, name, fetch, err) :
				   numbered_arg(site, number, fetch, err);

	if (!rc && fetch->nr_loads && kt_streq(fetch->base, "%sp"))
		fetch->offsets[0] -= site->stack_shift;
	if (*name == '@' && site->kind == KT_SITE_KERNEL) /* a global, at a fixed address */
		return rc;
	return rc || !site->is_return ? rc : keep_from_entry(plan, site, name, fetch, err);
}

int kt_site_return(struct kt_plan *plan, const struct kt_probe_site *site, struct kt_fetch *fetch,
		   struct kt_err *err)
{
	const struct kt_site_frame *frame =
		wrapped_call(site) ? &(struct kt_site_frame){ 0 } : kt_site_frame(plan, site);
	const struct kt_ctype *type = kt_ctype_int(8, true);
	const struct kt_abi *abi = abi_of(site);
	int budget = 64;

	if (!frame)
		return kt_nomem(err);
	if (frame->typed &&
	    (!kt_site_is_go(site) || frame->signature.returns->kind != KT_CTYPE_VOID))
		type = frame->signature.returns;
	if (type->kind == KT_CTYPE_VOID) {
		kt_err_set(err, true, "%s returns nothing", site->name);
		return -ENOENT;
	}
	if (!type->size || type->size > 8 || !is_all_integers(type, &budget)) {
		kt_err_set(err, true,
			   "%s returns %s, which is not in a register that probes can read",
			   site->name, type->name);
		return -ENOENT;
	}
	/* For $retval the kernel searches its BTF, slowly, and may find a void namesake. */
	if (abi)
		fetch_at(&(struct kt_storage){ KT_LOCATION_REGISTER, abi->result }, type, fetch);
	else
		kt_fetch_init(fetch, "$retval", type);
	return 0;
}

int kt_site_type(struct kt_plan *plan, const struct kt_probe_site *site, const char *name,
		 const struct kt_ctype **type, struct kt_err *err)
{
	struct kt_dwarf *dwarf = site && site->binary ? kt_binary_dwarf(site->binary) : NULL;
	const char *module = site && !site->binary ? site->module : NULL;
	struct kt_ctype_name parsed;
	struct kt_btf *btf;
	int rc = kt_ctype_parse_name(name, &parsed, err);

	if (rc)
		return rc;
	if (parsed.builtin) {
		*type = kt_ctype_named(&plan->arena, &parsed, NULL);
		return *type ? 0 : kt_nomem(err);
	}
	if (dwarf)
		return kt_dwarf_type(dwarf, name, type, err);
	return kt_plan_btf(plan, &btf, err) ?: kt_btf_type(btf, module, name, type, err);
}

static void declare(struct kt_buf *out, const struct kt_ctype *type, const char *name)
{
	const char *hole = strstr(type->name, "(*)");

	if (hole)
		kt_buf_printf(out, "%.*s%s%s", (int)(hole + 2 - type->name), type->name, name,
			      hole + 2);
	else
		kt_buf_printf(out, "%s%s%s", type->name, kt_ends_with(type->name, "*") ? "" : " ",
			      name);
}

int kt_site_describe(struct kt_plan *plan, const struct kt_probe_site *site, struct kt_buf *out,
		     struct kt_err *err)
{
	const struct kt_site_frame *frame = kt_site_frame(plan, site);
	const struct kt_members *params;

	if (!frame)
		return kt_nomem(err);
	params = &frame->signature.params;
	if (frame->typed && !site->mark && strstr(frame->signature.returns->name, "(*)"))
		kt_buf_printf(out, "%s %s", frame->signature.returns->name, site->name);
	else if (frame->typed && !site->mark)
		declare(out, frame->signature.returns, site->name);
	else
		kt_buf_puts(out, site->name);
	if (frame->typed) {
		kt_buf_putc(out, '(');
		for (size_t i = 0; i < params->len; i++) {
			kt_buf_puts(out, i ? ", " : "");
			declare(out, params->items[i].type, params->items[i].name);
		}
		if (frame->signature.variadic)
			kt_buf_puts(out, params->len ? ", ..." : "...");
		kt_buf_putc(out, ')');
	}
	return out->failed ? kt_nomem(err) : 0;
}
