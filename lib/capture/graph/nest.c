/*
 * Nests calls by their places on the stack. A call is over when it returns, when one that it made
 * by a tail call does, or when its place is used again: an exception or a longjmp has ended it
 * then.
 */
#include "base/units.h"
#include "capture/graph/cost.h"
#include "capture/graph/graph.h"
#include "capture/graph/values.h"
#include "capture/read/pending.h"
#include "capture/returns.h"
#include "plan/site/resolver.h"
#include "trace/decode/syscall/stream.h"
#include "trace/graph/graph.h"
#include "trace/own.h"

/* A call that is further than this from the open ones is on another stack. */
#define REACH (64 << 20)
#define FIBRE_REACH (16 << 10)
#define MAX_BURIED 4096

struct frame {
	const struct kt_called *function; /* NULL for a system call */
	const char *name;
	s64 at; /* on the stack */
	u64 entry, caller;
	u64 start, began_before; /* its time; and how many calls its stack had seen */
	bool jumped;		 /* it has begun a tail call */
};

struct stack {
	KT_VEC(struct frame) frames;
	u32 number;
	int tid, cpu, process; /* of its latest record */
	u64 seen, began;
};

/* A thread, or a goroutine. */
struct owner {
	KT_VEC(struct stack *) stacks; /* the latest to be used comes first */
	u64 left_at;		       /* its last exit, if no entry has come since */
};

struct owner_key {
	u64 id, goroutine; /* a tid; or with a goroutine, a process */
};

struct binding {
	bool known, is_own, is_task;
	struct kt_return_fields call;
	struct kt_value_fields values;
	const struct kt_field *function;
};

struct tally {
	struct kt_cost_tally cost;
	u64 unreturned;
};

struct nest {
	struct kt_source source, *inner;
	const struct kt_calls_plan *plan;
	KT_VEC(struct binding) bindings; /* by event serial */
	struct kt_map owners;
	struct kt_map buried; /* calls that were taken to be over, in case they return after all */
	struct kt_map names;  /* of system calls */
	struct tally *tallies;
	struct kt_probe_cost cost;
	s64 reach;
	u32 nr_stacks;
	bool ended;

	struct kt_pending out;
	const struct kt_record *held; /* it follows those */
	struct kt_record rec;
	struct kt_buf text;
	u64 now;
};

static void post(struct nest *nest, const struct stack *stack, struct kt_graph_step step)
{
	const struct frame *frame = kt_vec_last(&stack->frames);

	step.function = frame->name;
	step.kernel = !frame->function;
	step.text = kt_buf_str(&nest->text);
	step.tid = stack->tid;
	step.depth = (u32)stack->frames.len - 1;
	step.stack = stack->number;
	step.start = frame->start;
	kt_graph_record(&nest->out.scratch, &step);
	kt_pending_post(&nest->out, nest->now, stack->cpu);
	nest->text.len = 0;
}

static struct tally *tally_of(struct nest *nest, const struct kt_called *function)
{
	return &nest->tallies[function - nest->plan->functions];
}

/* Ends the innermost call, with the result that is in nest->text. */
static void pop(struct nest *nest, struct stack *stack, bool returned, u64 end)
{
	const struct frame *frame = kt_vec_last(&stack->frames);

	post(nest, stack,
	     (struct kt_graph_step){ .is_exit = true, .returned = returned, .end = end });
	if (frame->function && returned)
		kt_cost_add(&nest->cost, &tally_of(nest, frame->function)->cost, end - frame->start,
			    stack->began - frame->began_before);
	else if (frame->function)
		tally_of(nest, frame->function)->unreturned++;
	stack->frames.len--;
}

static void bury(struct nest *nest, struct stack *stack)
{
	const struct frame *frame = kt_vec_last(&stack->frames);
	const u64 key[] = { (u32)stack->tid, (uintptr_t)frame->function, (u64)frame->at };

	if (nest->buried.len == MAX_BURIED)
		kt_map_fini(&nest->buried);
	kt_map_put(&nest->buried, key, sizeof(key));
	pop(nest, stack, false, stack->seen);
}

static void touch(struct stack *stack, const struct kt_record *rec)
{
	stack->tid = rec->tid;
	stack->cpu = rec->cpu;
	stack->seen = rec->ts;
}

static int push(struct nest *nest, struct stack *stack, struct frame frame,
		const struct kt_record *rec)
{
	touch(stack, rec);
	frame.start = rec->ts;
	frame.began_before = stack->began += frame.function != NULL;
	if (kt_vec_push(&stack->frames, frame))
		return -ENOMEM;
	post(nest, stack, (struct kt_graph_step){ 0 });
	return 0;
}

static struct stack *put_first(struct owner *owner, size_t index)
{
	struct stack *stack = owner->stacks.items[index];

	owner->stacks.items[index] = owner->stacks.items[0];
	return owner->stacks.items[0] = stack;
}

static bool is_near(const struct nest *nest, const struct stack *stack, const struct frame *call)
{
	const struct frame *top = kt_vec_last(&stack->frames);

	return call->at >= top->at - nest->reach &&
	       call->at <= stack->frames.items->at + nest->reach;
}

/* However large its frame is. */
static bool is_caller(const struct frame *top, const struct frame *call)
{
	return top->function && call->at < top->at &&
	       call->caller - top->entry < top->function->size;
}

/* The stack that @call is on; a free one if it is on none. NULL if memory runs out. */
static struct stack *stack_for(struct nest *nest, struct owner *owner, const struct frame *call,
			       bool is_goroutine)
{
	size_t free_one = SIZE_MAX;
	struct stack *stack;

	for (size_t i = 0; i < owner->stacks.len; i++) {
		stack = owner->stacks.items[i];
		if (!stack->frames.len && (free_one == SIZE_MAX || !stack->number))
			free_one = i;
		else if (stack->frames.len &&
			 (is_goroutine || is_near(nest, stack, call) ||
			  (!i && is_caller(kt_vec_last(&stack->frames), call))))
			return put_first(owner, i);
	}
	if (free_one != SIZE_MAX)
		return put_first(owner, free_one);
	stack = calloc(1, sizeof(*stack));
	if (!stack || kt_vec_push(&owner->stacks, stack)) {
		free(stack);
		return NULL;
	}
	stack->number = is_goroutine || owner->stacks.len > 1 ? ++nest->nr_stacks : 0;
	return put_first(owner, owner->stacks.len - 1);
}

static int enter(struct nest *nest, struct owner *owner, const struct binding *binding,
		 struct frame call, struct kt_call_id id, const struct kt_record *rec)
{
	struct stack *stack = stack_for(nest, owner, &call, id.goroutine);

	if (!stack)
		return -ENOMEM;
	while (stack->frames.len) {
		const struct frame *top = kt_vec_last(&stack->frames);

		if (top->function && (top->at > call.at || (top->at == call.at && top->jumped &&
							    top->caller == call.caller)))
			break;
		bury(nest, stack);
	}
	if (owner->left_at && stack->frames.len && kt_vec_last(&stack->frames)->at == call.at)
		owner->left_at = 0;
	if (owner->left_at)
		nest->cost.between = kt_min(nest->cost.between, rec->ts - owner->left_at);
	owner->left_at = 0;
	stack->process = (int)id.process;
	kt_called_arguments(call.function, &binding->values, rec, &nest->text);
	return push(nest, stack, call, rec);
}

/* The open call that @call stands for, with its stack put first; or NULL. */
static struct frame *find(struct owner *owner, const struct frame *call)
{
	for (size_t i = 0; i < owner->stacks.len; i++) {
		struct stack *stack = owner->stacks.items[i];

		for (size_t n = stack->frames.len; n-- && stack->frames.items[n].at <= call->at;)
			if (stack->frames.items[n].at == call->at &&
			    stack->frames.items[n].function == call->function)
				return &put_first(owner, i)->frames.items[n];
	}
	return NULL;
}

static void note_ghost(struct nest *nest, const struct frame *call, const struct kt_record *rec)
{
	const u64 key[] = { (u32)rec->tid, (uintptr_t)call->function, (u64)call->at };
	void *buried = kt_map_get(&nest->buried, key, sizeof(key));

	if (!buried)
		return;
	kt_map_del(&nest->buried, buried);
	tally_of(nest, call->function)->unreturned--;
	nest->reach = FIBRE_REACH;
	kt_doubt(
		&rec->trace->log, "unpaired",
		"the program switched stacks unseen, so some calls are nested wrongly, and shown as not returning; the counts are right");
}

static void leave(struct nest *nest, struct owner *owner, const struct binding *binding,
		  const struct frame *call, const struct kt_record *rec)
{
	enum kt_exit_hit hit = kt_exit_hit(&binding->call, rec);
	struct frame *open = find(owner, call);
	struct stack *stack = open ? owner->stacks.items[0] : NULL;

	if (!open && hit != KT_HIT_JUMP)
		note_ghost(nest, call, rec);
	if (!open)
		return;
	while (kt_vec_last(&stack->frames)->at != call->at ||
	       !kt_vec_last(&stack->frames)->function)
		bury(nest, stack);
	touch(stack, rec);
	open->jumped = true;
	if (hit == KT_HIT_JUMP)
		return;
	/* Else its entry and its exit may be one instruction, and cost one trap. */
	if (hit == KT_HIT_RETURN && call->function->size > sizeof(u32))
		nest->cost.inside = kt_min(nest->cost.inside, rec->ts - open->start);
	/* All that share the place are tail calls, and end together. */
	while (stack->frames.len && kt_vec_last(&stack->frames)->at == call->at) {
		const struct frame *top = kt_vec_last(&stack->frames);
		const u64 key[] = { (u32)rec->tid, (uintptr_t)top->function, (u64)top->at };

		if (nest->buried.len)
			kt_map_del(&nest->buried, kt_map_get(&nest->buried, key, sizeof(key)));
		if (binding->values.result && hit == KT_HIT_RETURN)
			kt_called_result(top->function, kt_field_int(binding->values.result, rec),
					 &nest->text);
		pop(nest, stack, true, rec->ts);
	}
	owner->left_at = hit == KT_HIT_RETURN ? rec->ts : 0;
}

static int take_call(struct nest *nest, const struct binding *binding, const struct kt_record *rec)
{
	u64 index = kt_field_int(binding->function, rec);
	struct kt_call_id id = kt_call_id(&binding->call.call, rec);
	struct owner_key key = { id.goroutine ? id.process : (u32)rec->tid, id.goroutine };
	struct owner *owner = kt_map_put(&nest->owners, &key, sizeof(key));
	struct frame call;

	if (!owner || index >= nest->plan->nr_functions)
		return owner ? 0 : -ENOMEM;
	call = (struct frame){ &nest->plan->functions[index], nest->plan->functions[index].name,
			       (s64)id.frame, kt_field_int(binding->call.ip, rec),
			       kt_field_int(binding->call.caller, rec) };
	if (!binding->call.exit)
		return enter(nest, owner, binding, call, id, rec);
	leave(nest, owner, binding, &call, rec);
	return 0;
}

/* A thread of Go's runs one goroutine after another unseen, so its system calls stand alone. */
static int take_syscall(struct nest *nest, const struct kt_syscall_step *step,
			const struct kt_record *rec)
{
	struct owner_key key = { (u32)rec->tid };
	struct owner *owner = kt_map_put(&nest->owners, &key, sizeof(key));
	struct stack *stack = owner && owner->stacks.len ? owner->stacks.items[0] : NULL;
	bool args = nest->plan->request->args;
	struct frame call = { 0 };
	bool inside;

	if (owner && !stack && nest->plan->is_go)
		stack = stack_for(nest, owner, &call, false);
	if (!stack || (!stack->frames.len && !nest->plan->is_go))
		return owner ? 0 : -ENOMEM;
	inside = stack->frames.len && !kt_vec_last(&stack->frames)->function;
	if (inside && step->is_return && args)
		kt_syscall_format_result(&nest->text, step);
	if (inside)
		pop(nest, stack, step->is_return, stack->seen = rec->ts);
	if (step->is_return)
		return 0;
	kt_buf_printf(&nest->text, "sys_%s", step->name);
	call.name = kt_map_put_str(&nest->names, kt_buf_str(&nest->text));
	if (!call.name)
		return -ENOMEM;
	call.name = kt_map_key(&nest->names, call.name, NULL);
	call.at = stack->frames.len ? kt_vec_last(&stack->frames)->at - 1 : 0;
	nest->text.len = 0;
	if (args)
		kt_syscall_format_args(&nest->text, step);
	return push(nest, stack, call, rec);
}

/* Its calls have lasted until now, unless events were @lost. */
static void end_owner(struct nest *nest, struct owner *owner, bool lost)
{
	kt_vec_for_each(&owner->stacks, it) {
		struct stack *stack = *it;

		while (stack->frames.len && !nest->ended)
			pop(nest, stack, false, lost ? stack->seen : nest->now);
		kt_vec_fini(&stack->frames);
		free(stack);
	}
	kt_vec_fini(&owner->stacks);
	kt_map_del(&nest->owners, owner);
}

/* Of all processes for a @process of 0; else the goroutines of that one. */
static void end_owners(struct nest *nest, u64 process, bool lost)
{
	for (struct owner *it = kt_map_next(&nest->owners, NULL), *next; it; it = next) {
		const struct owner_key *key = kt_map_key(&nest->owners, it, NULL);

		next = kt_map_next(&nest->owners, it);
		if (!process || key->id == process)
			end_owner(nest, it, lost);
	}
}

static void take_task(struct nest *nest, const struct kt_record *rec)
{
	u64 what = kt_field_int(kt_event_field(rec->event, "what"), rec);
	struct owner_key key = { kt_field_int(kt_event_field(rec->event, "pid"), rec) };
	struct owner *owner = kt_map_get(&nest->owners, &key, sizeof(key));

	if (what != KT_TASK_EXIT && what != KT_TASK_EXEC)
		return;
	if (nest->plan->is_go && key.id)
		end_owners(nest, key.id, false);
	else if (owner)
		end_owner(nest, owner, false);
}

static const struct binding *binding_of(struct nest *nest, const struct kt_event *event)
{
	struct binding *binding;

	if (kt_vec_extend(&nest->bindings, event->serial + 1))
		return NULL;
	binding = &nest->bindings.items[event->serial];
	if (binding->known)
		return binding;
	binding->known = true;
	binding->is_own = kt_streq(event->system, KT_OWN_SYSTEM);
	binding->is_task = kt_event_is(event, KT_OWN_SYSTEM, "task");
	if (kt_return_fields_bind(&binding->call, event))
		binding->function = kt_event_field(event, "function");
	kt_value_fields_bind(&binding->values, event);
	return binding;
}

static int take(struct nest *nest, const struct kt_record *rec)
{
	const struct kt_syscall_step *step =
		nest->plan->request->kernel ? kt_syscall_step(nest->inner) : NULL;
	const struct binding *binding;

	nest->now = kt_max(nest->now, rec->ts);
	if (rec->kind != KT_RECORD_EVENT) {
		if (rec->kind == KT_RECORD_LOST)
			end_owners(nest, 0, true);
		nest->held = rec;
		return 0;
	}
	binding = binding_of(nest, rec->event);
	if (!binding)
		return -ENOMEM;
	if (binding->is_task)
		take_task(nest, rec);
	if (binding->is_own)
		nest->held = rec;
	if (binding->function)
		return take_call(nest, binding, rec);
	return step ? take_syscall(nest, step, rec) : 0;
}

static int warn(struct nest *nest)
{
	struct kt_trace *trace = nest->source.trace;
	struct kt_name_list open = { 0 }, cheap = { 0 };
	u64 unreturned = 0;

	for (size_t i = 0; i < nest->plan->nr_functions; i++) {
		if (nest->tallies[i].unreturned)
			kt_name_list_add(&open, nest->plan->functions[i].name);
		if (kt_cost_dominates(&nest->cost, &nest->tallies[i].cost))
			kt_name_list_add(&cheap, nest->plan->functions[i].name);
		unreturned += nest->tallies[i].unreturned;
	}
	if (unreturned)
		kt_warn(&trace->log, "%s %s of %s did not return: " KT_UNRETURNED_CAUSES,
			kt_count_text(unreturned).s, unreturned == 1 ? "call" : "calls",
			kt_name_list_text(&open));
	if (!cheap.count)
		return 0;
	kt_buf_printf(
		&nest->text,
		"the probes' own cost, about %s a call, dominates the time of %s; leave out the small functions with -n, or use 'ktrace profile'",
		kt_time_text(kt_cost_of_call(&nest->cost)).s, kt_name_list_text(&cheap));
	kt_warn(&trace->log, "%s", kt_buf_str(&nest->text));
	return kt_trace_set_note(trace, KT_NOTE_GRAPH_COST, nest->text.data, nest->text.len);
}

static int nest_next(struct kt_source *source, const struct kt_record **rec, struct kt_err *err)
{
	struct nest *nest = container_of(source, struct nest, source);

	while (kt_pending_is_empty(&nest->out) && !nest->held && !nest->ended) {
		int rc = kt_source_pull(nest->inner, rec, err);

		if (rc < 0)
			return rc;
		if (!rc)
			end_owners(nest, 0, false);
		nest->ended = !rc;
		if ((rc ? take(nest, *rec) : warn(nest)) || nest->out.queue.failed ||
		    nest->text.failed)
			return kt_nomem(err);
	}
	if (kt_pending_is_empty(&nest->out)) {
		*rec = nest->held;
		nest->held = NULL;
		return *rec != NULL;
	}
	kt_pending_take(&nest->out, &nest->rec);
	kt_own_stamp(&source->trace->schema, (void *)nest->rec.data);
	kt_record_decode(&nest->rec, &source->trace->schema);
	*rec = &nest->rec;
	return 1;
}

static void nest_close(struct kt_source *source)
{
	struct nest *nest = container_of(source, struct nest, source);

	nest->ended = true;
	end_owners(nest, 0, false);
	kt_map_fini(&nest->owners);
	kt_map_fini(&nest->buried);
	kt_map_fini(&nest->names);
	kt_vec_fini(&nest->bindings);
	kt_buf_fini(&nest->out.queue);
	kt_buf_fini(&nest->out.scratch);
	kt_buf_fini(&nest->text);
	kt_source_close(nest->inner);
	free(nest->tallies);
	free(nest);
}

int kt_source_with_graph(struct kt_source *inner, const struct kt_calls_plan *calls,
			 struct kt_source **source, struct kt_err *err)
{
	static const struct kt_source_ops ops = { nest_next, NULL, nest_close };
	int rc = calls->request->kernel ? kt_source_with_syscalls(inner, &inner, err) : 0;
	struct nest *nest = rc ? NULL : malloc(sizeof(*nest));

	*source = NULL;
	if (!nest) {
		kt_source_close(inner);
		return rc ?: kt_nomem(err);
	}
	*nest = (struct nest){
		{ &ops, inner->trace, inner->fed },
		inner,
		calls,
		.owners = KT_MAP(struct owner),
		.buried = KT_MAP(bool),
		.names = KT_MAP(bool),
		.tallies = calloc(calls->nr_functions, sizeof(*nest->tallies)),
		.reach = calls->switches_stacks ? FIBRE_REACH : REACH,
		.rec.trace = inner->trace,
	};
	kt_cost_init(&nest->cost);
	rc = nest->tallies ? kt_graph_register(&inner->trace->schema, err) : kt_nomem(err);
	if (rc)
		nest_close(&nest->source);
	else
		*source = &nest->source;
	return rc;
}
