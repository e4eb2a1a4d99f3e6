/* The bytecode interpreter. */
#include "base/match.h"
#include "script/front.h"
#include "script/vm/code.h"
#include "script/vm/format.h"

#define FLUSH_BYTES ((size_t)64 * 1024)
#define LOOP_ACTIONS 10		 /* times the limit, for begin, end and timers */
#define PATIENCE_NS NSEC_PER_SEC /* for a handler to finish in, after Ctrl-C */

#define NEXT 1 /* what a frame that says `next` returns */

static int execute(struct kt_vm *vm, const struct kt_code *code, struct kt_val *r);

static char *room_of(const struct kt_vm *vm, const struct kt_val *reg)
{
	return vm->rooms + (reg - vm->registers) * vm->room_stride;
}

static void set_text(const struct kt_vm *vm, struct kt_val *reg, const char *text, size_t len)
{
	char *room = room_of(vm, reg);

	len = kt_min(len, vm->room_size - 1);
	memmove(room, text, len);
	room[len] = '\0';
	*reg = (struct kt_val){ (s64)len, room };
}

static void set_value(const struct kt_vm *vm, struct kt_val *reg, struct kt_val value, bool text)
{
	if (text)
		set_text(vm, reg, value.s, value.n);
	else
		reg->n = value.n;
}

static void append(const struct kt_vm *vm, struct kt_val *reg, struct kt_val tail)
{
	char *room = room_of(vm, reg);

	if (reg->s != room)
		set_text(vm, reg, reg->s, reg->n);
	tail.n = kt_min(tail.n, (s64)vm->room_size - 1 - reg->n);
	memmove(room + reg->n, tail.s, tail.n);
	reg->n += tail.n;
	room[reg->n] = '\0';
}

static struct kt_array *array_of(const struct kt_vm *vm, const struct kt_instruction *in)
{
	return &vm->arrays[((const struct kt_var *)in->data)->index];
}

static int runaway(struct kt_vm *vm, const char *what, u64 limit, const char *name)
{
	kt_vm_error(vm,
		    "stopped after %" PRIu64
		    " %s in one hit; if that is meant, raise the limit with -D %s=N",
		    limit, what, name);
	return KT_RUNAWAY;
}

static u64 action_limit(const struct kt_vm *vm, bool traces)
{
	return vm->cc->limits.actions * (traces ? 1 : LOOP_ACTIONS);
}

static int interrupt(struct kt_vm *vm)
{
	u64 now = kt_now_ns();

	if (!vm->patience)
		vm->patience = now + PATIENCE_NS;
	if (now < vm->patience)
		return 0;
	kt_vm_error(vm, "stopped here: the handler was still running a second after the signal");
	return KT_RUNAWAY;
}

/* For each loop turn and call. */
static inline int count_action(struct kt_vm *vm)
{
	if (unlikely(--vm->actions < 0))
		return runaway(vm, "loop turns and calls", action_limit(vm, vm->in_event),
			       "MAXACTION");
	return unlikely(vm->stop && *vm->stop) ? interrupt(vm) : 0;
}

static int arithmetic(struct kt_vm *vm, enum kt_op op, s64 a, s64 b, s64 *result)
{
	return likely(kt_arithmetic(op, a, b, result)) ? 0 : kt_vm_error(vm, "division by 0");
}

static KT_ASIDE int change(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val *r)
{
	struct kt_array *array = array_of(vm, in);
	struct kt_val *value = r + in->a;
	struct kt_element *element;

	/* Before the key is made, so that a caught error leaves none behind. */
	if (unlikely(!value->n) && in->op == KT_I_UPDATE &&
	    (in->c == KT_OP_DIV || in->c == KT_OP_MOD))
		return kt_vm_error(vm, "division by 0");
	element = kt_array_put(array, r + in->b);
	if (unlikely(!element))
		return kt_vm_full(vm, array->var);
	if (in->op == KT_I_SAMPLE) {
		kt_stats_merge(element->stats, array->var,
			       &(struct kt_samples){ 1, value->n, value->n, value->n, value->n });
		return 0;
	}
	if (in->op == KT_I_UPDATE && in->c == KT_OP_CONCAT) {
		/* The register after the value is free. */
		value[1] = kt_element_value(array, element);
		append(vm, value + 1, *value);
		set_text(vm, value, value[1].s, value[1].n);
	} else if (in->op == KT_I_UPDATE &&
		   arithmetic(vm, in->c, element->number, value->n, &value->n)) {
		return KT_RAISED;
	}
	return kt_element_set(array, element, *value) ? kt_vm_full(vm, array->var) : 0;
}

/* The commonest update, of an element that exists; false for any other. */
static bool add_in_place(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val *r)
{
	struct kt_element *element =
		in->c == KT_OP_ADD ? kt_array_get(array_of(vm, in), r + in->b) : NULL;

	if (element)
		r[in->a].n = element->number = (s64)((u64)element->number + (u64)r[in->a].n);
	return element;
}

static int extract(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val *r)
{
	const struct kt_array *array = array_of(vm, in);
	const struct kt_element *element = kt_array_get(array, r + in->b);
	const struct kt_stats *stats = element ? element->stats : NULL;

	if (in->node->op > KT_X_SUM && (!stats || !stats->count))
		return kt_vm_error(vm, "@%s of an empty aggregate; test @count(%s%s) first",
				   in->node->text, array->var->name,
				   array->var->nr_keys ? "[...]" : "");
	r[in->a] = (struct kt_val){ kt_stats_extract(stats, in->node->op), (const char *)stats };
	return 0;
}

static int bucket(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val *r)
{
	const struct kt_stats *stats = (const void *)r[in->b].s;
	u32 count = kt_stats_buckets(in->data);

	if ((u64)r[in->c].n >= count)
		return kt_vm_error(vm, "the histogram has rows 0 to %u, not %" PRId64, count - 1,
				   r[in->c].n);
	r[in->a].n = (s64)stats->buckets[r[in->c].n];
	return 0;
}

static int select_elements(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val *r)
{
	struct kt_selection selection = { r + in->b, in->c, in->node->number, in->node->op,
					  r[in->a + 1].n };

	r[in->a].n = r[in->a + 1].n = (s64)vm->picks.len;
	if (kt_array_select(array_of(vm, in), &selection, &vm->picks))
		return kt_nomem(vm->cc->err);
	return 0;
}

static void load_key(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val *r)
{
	const struct kt_array *array = array_of(vm, in);
	const struct kt_element *element = (const void *)r[in->b].s;

	set_value(vm, r + in->a,
		  (int)in->c < array->var->nr_keys ? kt_element_key(array, element, (int)in->c) :
						     kt_element_value(array, element),
		  in->node->type == KT_STRING);
}

static int match(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val subject,
		 struct kt_val *result)
{
	const regex_t *regex = in->data;
	int found = kt_match_regex(regex, subject.s, in->c ? KT_MAX_GROUPS : 0, vm->groups);

	if (found < 0)
		return kt_vm_error(vm, "out of memory while matching a regular expression");
	if (in->c) {
		vm->nr_groups = found ? kt_min(regex->re_nsub + 1, KT_MAX_GROUPS) : 0;
		vm->matched.len = 0;
		kt_buf_add(&vm->matched, subject.s, subject.n);
	}
	result->n = found == (in->node->op == KT_OP_EQ);
	return vm->matched.failed ? kt_vm_error(vm, "out of memory") : 0;
}

static int print(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val *r)
{
	struct kt_buf *scratch = &vm->scratch;

	if (!(in->node->op & KT_PRINT_TO_STRING)) {
		kt_format_apply(in->data, r + in->b, vm->io->terminal, &vm->out);
		r[in->a] = (struct kt_val){ 0, "" };
		return vm->out.len >= FLUSH_BYTES ? kt_vm_flush(vm) : 0;
	}
	scratch->len = 0;
	kt_format_apply(in->data, r + in->b, vm->io->terminal, scratch);
	set_text(vm, r + in->a, kt_buf_str(scratch), strlen(kt_buf_str(scratch)));
	return scratch->failed ? kt_nomem(vm->cc->err) : 0;
}

/* Built-ins store a number alone, and loading it with its text as one would stall. */
static void copy(struct kt_val *to, const struct kt_val *from)
{
	to->n = *(const volatile s64 *)&from->n;
	to->s = from->s;
}

static int call_builtin(struct kt_vm *vm, const struct kt_node *node, struct kt_val *result)
{
	struct kt_call call = { vm,
				vm->ctx,
				node,
				result + 1,
				node->kids.len,
				{ 0, "" },
				room_of(vm, result),
				vm->room_size };
	int rc = node->builtin->fn(&call);

	copy(result, &call.result);
	return rc;
}

static int enter(struct kt_vm *vm, const struct kt_code *code, struct kt_val *frame)
{
	size_t picks = vm->picks.len;
	int rc = count_action(vm);

	if (unlikely(rc))
		return rc;
	if (unlikely(vm->depth > vm->cc->limits.nesting ||
		     code->nr_registers >= vm->registers_end - frame))
		return runaway(vm, "nested calls", vm->depth - 1, "MAXNESTING");
	for (u32 i = code->nr_params; i < code->nr_locals; i++)
		frame[i] = (struct kt_val){ 0, "" };
	vm->depth++;
	rc = execute(vm, code, frame);
	vm->depth--;
	vm->picks.len = picks;
	return rc;
}

static int call_function(struct kt_vm *vm, const struct kt_function *function, struct kt_val *args)
{
	u32 count = function->nr_params;
	int rc;

	/* One that may say `next` works on copies, to leave the arguments to the next one. */
	for (; function->overload && 2 * count < vm->registers_end - args;
	     function = function->overload) {
		memcpy(args + count, args, count * sizeof(*args));
		rc = enter(vm, function->code, args + count);
		if (!rc)
			set_value(vm, args, args[count], function->type == KT_STRING);
		if (rc != NEXT)
			return rc;
	}
	rc = enter(vm, function->code, args);
	return rc == NEXT ? kt_vm_error(vm, "every function named %s said 'next'", function->name) :
			    rc;
}

/* The instructions that are not worth a place in the main loop. */
static KT_ASIDE int step(struct kt_vm *vm, const struct kt_instruction *in, struct kt_val *r)
{
	struct kt_val *a = r + in->a;

	switch (in->op) {
	case KT_I_NEGATE:
		return arithmetic(vm, KT_OP_SUB, 0, r[in->b].n, &a->n);
	case KT_I_COMPLEMENT:
		return arithmetic(vm, KT_OP_BIT_XOR, -1, r[in->b].n, &a->n);
	case KT_I_COMPARE:
		return arithmetic(vm, in->node->op, strcmp(r[in->b].s, r[in->c].s), 0, &a->n);
	case KT_I_APPEND:
		append(vm, a, r[in->b]);
		return 0;
	case KT_I_MATCH:
		return match(vm, in, r[in->b], a);
	case KT_I_EXTRACT:
		return extract(vm, in, r);
	case KT_I_BUCKET:
		return bucket(vm, in, r);
	case KT_I_HAS:
		a->n = kt_array_has(array_of(vm, in), r + in->b, in->c);
		return 0;
	case KT_I_DELETE:
		kt_array_delete(array_of(vm, in), r + in->b, in->c);
		return 0;
	case KT_I_SELECT:
		return select_elements(vm, in, r);
	case KT_I_KEY:
		load_key(vm, in, r);
		return 0;
	case KT_I_MARK:
		a->n = (s64)vm->picks.len;
		return 0;
	case KT_I_RELEASE:
		vm->picks.len = a->n;
		return 0;
	case KT_I_CAUGHT:
		set_text(vm, a, vm->message, strlen(vm->message));
		return 0;
	case KT_I_PRINT:
		return print(vm, in, r);
	case KT_I_CALL:
		return call_function(vm, in->node->function, a);
	default:
		return arithmetic(vm, in->op, r[in->b].n, r[in->c].n, &a->n);
	}
}

/* Where to go on after the error @rc; NULL if it leaves the frame. */
static const struct kt_instruction *recover(struct kt_vm *vm, const struct kt_code *code,
					    const struct kt_instruction *in, int rc)
{
	u32 index = in - code->instructions.items;

	/* The place to show is the innermost one that is not inside ktrace's own library. */
	if (!vm->where.file || (vm->where.file->sealed && in->node->span.file))
		vm->where = in->node->span;
	kt_vec_for_each(&code->catches, it)
		if (rc == KT_RAISED && index >= it->start && index < it->end)
			return code->instructions.items + it->end;
	return NULL;
}

/* A case of its own for each common operator spares a second switch. */
#define OPERATOR(op)                                              \
	case op:                                                  \
		kt_arithmetic(op, r[in->b].n, r[in->c].n, &a->n); \
		continue

static int execute(struct kt_vm *vm, const struct kt_code *code, struct kt_val *r)
{
	const struct kt_instruction *start = code->instructions.items, *next = start;

	for (;;) {
		const struct kt_instruction *in = next++;
		struct kt_val *a = r + in->a;
		int rc = 0;

		switch (in->op) {
		case KT_I_CONSTANT:
			*a = in->value;
			continue;
		case KT_I_COPY:
			copy(a, r + in->b);
			continue;
		case KT_I_COPY_TEXT:
			set_text(vm, a, r[in->b].s, r[in->b].n);
			continue;
			OPERATOR(KT_OP_ADD);
			OPERATOR(KT_OP_SUB);
			OPERATOR(KT_OP_EQ);
			OPERATOR(KT_OP_NE);
			OPERATOR(KT_OP_LT);
			OPERATOR(KT_OP_LE);
			OPERATOR(KT_OP_GT);
			OPERATOR(KT_OP_GE);
		case KT_I_NOT:
			a->n = !r[in->b].n;
			continue;
		case KT_I_TRUTH:
			a->n = !!r[in->b].n;
			continue;
		case KT_I_IF:
			next = a->n ? start + in->c : next;
			continue;
		case KT_I_UNLESS:
			next = a->n ? next : start + in->c;
			continue;
		case KT_I_JUMP:
			next = start + in->c;
			continue;
		case KT_I_LOOP:
			next = start + in->c;
			rc = count_action(vm);
			break;
		case KT_I_ADVANCE:
			if ((size_t)a[1].n < vm->picks.len)
				a[2].s = (const char *)vm->picks.items[a[1].n++].element;
			else
				next = start + in->c;
			continue;
		case KT_I_LOAD:
			set_value(vm, a,
				  kt_element_value(array_of(vm, in),
						   kt_array_get(array_of(vm, in), r + in->b)),
				  in->node->type == KT_STRING);
			continue;
		case KT_I_UPDATE:
			if (!add_in_place(vm, in, r))
				rc = change(vm, in, r);
			break;
		case KT_I_STORE:
		case KT_I_SAMPLE:
			rc = change(vm, in, r);
			break;
		case KT_I_BUILTIN:
			rc = call_builtin(vm, in->node, a);
			break;
		case KT_I_RETURN:
			if (in->c)
				set_value(vm, r, *a, in->node->type == KT_STRING);
			else
				*r = (struct kt_val){ 0, "" };
			return 0;
		case KT_I_NEXT:
			return NEXT;
		default:
			rc = step(vm, in, r);
		}
		if (unlikely(rc) && !(next = recover(vm, code, in, rc)))
			return rc;
	}
}

int kt_vm_run(struct kt_vm *vm, struct kt_handler *handler, const struct kt_context *ctx)
{
	int rc;

	vm->in_event = handler->code->traces;
	if (unlikely(vm->exiting) && vm->in_event)
		return 0;
	handler->hits++;
	vm->ctx = ctx;
	vm->patience = 0;
	vm->actions = (s64)action_limit(vm, vm->in_event) + 1;
	rc = enter(vm, handler->code, vm->registers);
	if (likely(rc >= 0) || rc == KT_ABORTED)
		return 0;
	if (rc != KT_RAISED && rc != KT_RUNAWAY)
		return rc;
	kt_err_set(vm->cc->err, false, "%s", vm->message);
	kt_span_locate(vm->where, vm->cc->err);
	if (ctx && ctx->site)
		kt_err_append(vm->cc->err, "\nin probe %s", ctx->site->name);
	return rc;
}
