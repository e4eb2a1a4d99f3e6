/* The machine's state, and what built-ins and the offload pass may do with it. */
#include <stdio.h>

#include "base/escape.h"
#include "base/units.h"
#include "script/front.h"
#include "script/vm/code.h"

#define MAX_ROOMS ((size_t)1 << 30) /* bytes of address space, touched only as far as used */

static void free_vm(void *state)
{
	struct kt_vm *vm = state;

	kt_arena_fini(&vm->pool.arena);
	free(vm->registers);
	free(vm->rooms);
	kt_vec_fini(&vm->picks);
	kt_buf_fini(&vm->out);
	kt_buf_fini(&vm->scratch);
	kt_buf_fini(&vm->tokens);
	kt_buf_fini(&vm->matched);
	kt_buf_fini(&vm->line);
}

static size_t count_registers(const struct kt_compiler *cc)
{
	size_t handlers = 0, functions = 0;

	kt_vec_for_each(&cc->handlers, h)
		handlers = kt_max(handlers, (*h)->code->nr_registers);
	kt_vec_for_each(&cc->functions, f)
		functions = kt_max(functions, (*f)->code->nr_registers + (*f)->nr_params);
	return handlers + functions * cc->limits.nesting + 2;
}

static struct kt_val cut(const struct kt_vm *vm, const char *text)
{
	return (struct kt_val){ (s64)strnlen(text, vm->room_size - 1), text };
}

static int init_global(struct kt_vm *vm, const struct kt_var *var)
{
	const struct kt_compiler *cc = vm->cc;
	size_t wrap_at = !var->wraps ? 0 : var->capacity ? var->capacity : cc->limits.wrap;
	const struct kt_node *init = var->init;
	int rc = 0;

	if (kt_array_init(&vm->arrays[var->index], var, &vm->pool, wrap_at))
		return kt_vm_full(vm, var);
	if (init)
		return kt_vm_set(vm, var, NULL,
				 init->kind == KT_N_STRING ? cut(vm, init->text) :
							     (struct kt_val){ init->number });
	for (size_t i = 0; !rc && var == cc->names->argv && i < cc->options.args.len; i++)
		rc = kt_vm_set(vm, var, &(struct kt_val){ (s64)i + 1 },
			       cut(vm, cc->options.args.items[i]));
	return rc;
}

struct kt_vm *kt_vm_new(struct kt_compiler *cc, const struct kt_script_io *io)
{
	struct kt_vm *vm = kt_cc_new(cc, struct kt_vm);
	size_t count;

	*vm = (struct kt_vm){ cc, io, .pool.limit = cc->limits.memory,
			      .room_size = cc->limits.string, .stop = io->stop };
	kt_cc_defer(cc, free_vm, vm);
	/* An odd number of cache lines, so that the rooms do not all start in one set. */
	vm->room_stride = kt_align(vm->room_size, 128) + 64;
	count = kt_min(count_registers(cc), MAX_ROOMS / vm->room_stride);
	vm->registers = calloc(count, sizeof(*vm->registers));
	vm->rooms = malloc(count * vm->room_stride);
	if (!vm->registers || !vm->rooms)
		kt_cc_throw(cc, kt_nomem(cc->err));
	vm->registers_end = vm->registers + count;
	vm->arrays = kt_cc_alloc(cc, cc->globals.len * sizeof(*vm->arrays));
	kt_vec_for_each(&cc->globals, var)
		if (init_global(vm, *var))
			kt_cc_throw(cc, -ENOMEM);
	return vm;
}

int kt_vm_flush(struct kt_vm *vm)
{
	const struct kt_script_io *io = vm->io;

	if (!vm->out.len && !vm->out.failed)
		return 0;
	if (vm->cc->options.format == KT_SCRIPT_TEXT || vm->answering)
		return io->write(io->ctx, &vm->out, vm->cc->err);
	if (io->write_aside)
		return io->write_aside(io->ctx, &vm->out, vm->cc->err);
	vm->out.len = 0;
	return 0;
}

struct kt_compiler *kt_vm_compiler(const struct kt_vm *vm)
{
	return vm->cc;
}

struct kt_buf *kt_vm_output(struct kt_vm *vm)
{
	return &vm->out;
}

int kt_vm_target(const struct kt_vm *vm)
{
	return vm->target;
}

int kt_vm_error(struct kt_vm *vm, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(vm->message, sizeof(vm->message), fmt, ap);
	va_end(ap);
	vm->where = (struct kt_span){ 0 };
	return KT_RAISED;
}

int kt_vm_full(struct kt_vm *vm, const struct kt_var *var)
{
	int rc = kt_vm_error(
		vm,
		"no room for more of %s, which has %zu elements: the globals may take %s; delete what is finished, declare it with %%, or raise -D MAXMEMORY",
		var->name, vm->arrays[var->index].len, kt_size_text(vm->pool.limit).s);

	kt_err_set(vm->cc->err, false, "%s", vm->message);
	return rc;
}

int kt_vm_add(struct kt_vm *vm, const struct kt_var *var, const struct kt_val *keys, s64 amount)
{
	struct kt_element *element = kt_array_put(&vm->arrays[var->index], keys);

	if (!element)
		return kt_vm_full(vm, var);
	kt_arithmetic(KT_OP_ADD, element->number, amount, &element->number);
	return 0;
}

int kt_vm_set(struct kt_vm *vm, const struct kt_var *var, const struct kt_val *keys,
	      struct kt_val value)
{
	struct kt_array *array = &vm->arrays[var->index];
	struct kt_element *element = kt_array_put(array, keys);

	return !element || kt_element_set(array, element, value) ? kt_vm_full(vm, var) : 0;
}

int kt_vm_merge(struct kt_vm *vm, const struct kt_var *var, const struct kt_val *keys,
		const struct kt_samples *samples)
{
	struct kt_element *element;

	if (!samples->count)
		return 0;
	element = kt_array_put(&vm->arrays[var->index], keys);
	if (!element)
		return kt_vm_full(vm, var);
	kt_stats_merge(element->stats, var, samples);
	return 0;
}

int kt_return_string(struct kt_call *call, const char *text, size_t len)
{
	len = kt_min(len, call->room_size - 1);
	if (len)
		memmove(call->room, text, len);
	call->room[len] = '\0';
	call->result = (struct kt_val){ (s64)len, call->room };
	return 0;
}

int kt_return_printf(struct kt_call *call, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(call->room, call->room_size, fmt, ap);
	va_end(ap);
	call->result = (struct kt_val){ (s64)strlen(call->room), call->room };
	return 0;
}

int kt_return_traced(struct kt_call *call, const char *text, size_t len)
{
	struct kt_buf *scratch = &call->vm->scratch;
	size_t plain = 0;

	len = kt_min(len, call->traced_end - 1);
	while (plain < len && text[plain] >= ' ' && text[plain] <= '~')
		plain++;
	if (plain == len || !text[plain])
		return kt_return_string(call, text, plain);
	scratch->len = 0;
	kt_escape_terminal(scratch, text, strnlen(text, len));
	return kt_return_string(call, scratch->data, scratch->len);
}
