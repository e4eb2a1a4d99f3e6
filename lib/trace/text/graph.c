/* Turns the lines of a function graph, with any set of columns, into entries and exits. */
#include "trace/text/log.h"

#define COMM_LIMIT 7
#define MAX_DEPTH 1024
#define MAX_LOOK_AHEAD (128 << 10)

struct kt_graph_cpu {
	bool searched;
	int tid;
	char comm[KT_COMM_MAX];
	u64 clock; /* made up from durations, for lines without a time */
};

struct frame {
	const char *name;
	u64 ts;
};

struct stack {
	KT_VEC(struct frame) frames; /* by depth */
};

/* Takes a column that ends in '|'. */
static bool take_column(struct kt_text_span *s, struct kt_text_span *column)
{
	const char *bar = memchr(s->p, '|', kt_min(kt_span_len(*s), 64));

	if (!bar)
		return false;
	*column = kt_span_trim((struct kt_text_span){ s->p, bar });
	s->p = bar + 1;
	return true;
}

/* "+ 15.986 us", an interrupt's arrow, or nothing */
static bool parse_duration(struct kt_text_span s, struct kt_graph_line *graph)
{
	u8 decimals;

	if (s.p == s.end || kt_span_starts(s, "=====") || kt_span_starts(s, "<===="))
		return true;
	s.p += *s.p && strchr("+!#*@$", *s.p);
	kt_span_blanks(&s);
	graph->has_duration = kt_span_decimal(&s, 3, &graph->duration, &decimals) &&
			      kt_span_is(kt_span_trim(s), "us");
	return graph->has_duration;
}

/* Takes " [module]" from the end of the function's name. */
static void cut_module(struct kt_graph_line *graph)
{
	struct kt_text_span module = { kt_span_find(graph->text, " ["), graph->text.end };

	if (!module.p || !kt_span_cut_end(&module, "]"))
		return;
	graph->text.end = module.p;
	graph->module = (struct kt_text_span){ module.p + 2, module.end };
}

// "name <-caller ret=0x0", "name = 0x0" or a part of either, between the marks of a comment
static void parse_tail(struct kt_text_span s, struct kt_graph_line *graph)
{
	const char *mark;

	s = kt_span_trim(s);
	if (!kt_span_accept(&s, "/*") || !kt_span_cut_end(&s, "*/"))
		return;
	mark = memrchr(s.p, '=', kt_span_len(s));
	if (mark) {
		graph->retval = kt_span_trim((struct kt_text_span){ mark + 1, s.end });
		s.end = mark;
		kt_span_cut_end(&s, " ret");
	}
	mark = kt_span_find(s, "<-");
	if (mark) {
		graph->caller = kt_span_trim((struct kt_text_span){ mark + 2, s.end });
		s.end = mark;
	}
	if (graph->kind == KT_GRAPH_EXIT) {
		graph->text = kt_span_trim(s);
		cut_module(graph);
	}
}

/* Takes "(...)", in which there may be more parentheses. */
static bool take_arguments(struct kt_text_span *s, struct kt_text_span *args)
{
	size_t depth = 1;

	if (!kt_span_accept(s, "("))
		return false;
	for (args->p = s->p; depth && s->p < s->end; s->p++)
		depth += (*s->p == '(') - (*s->p == ')');
	args->end = s->p - !depth;
	return !depth;
}

static bool parse_function(struct kt_text_span s, struct kt_graph_line *graph)
{
	const char *close;

	graph->text.p = s.p;
	while (s.p < s.end && (kt_is_name_char(*s.p) || *s.p == '.' || *s.p == '$'))
		s.p++;
	graph->text.end = s.p;
	if (kt_span_accept(&s, " [") && (close = kt_span_find(s, "]"))) {
		graph->module = (struct kt_text_span){ s.p, close };
		s.p = close + 1;
	}
	if (!kt_span_len(graph->text) || !take_arguments(&s, &graph->args))
		return false;
	kt_span_blanks(&s);
	graph->kind = kt_span_accept(&s, ";") ? KT_GRAPH_LEAF : KT_GRAPH_ENTRY;
	if (graph->kind == KT_GRAPH_ENTRY && !kt_span_accept(&s, "{"))
		return false;
	if (s.p < s.end)
		parse_tail(s, graph);
	return true;
}

/* @margin blanks come before a call of depth 0. */
static bool parse_call(struct kt_text_span s, size_t margin, struct kt_graph_line *graph)
{
	size_t indent = kt_span_blanks(&s);

	graph->depth = (u32)kt_min((indent - kt_min(indent, margin)) / 2, MAX_DEPTH);
	if (s.p == s.end || kt_span_starts(s, "=====") || kt_span_starts(s, "<====") ||
	    kt_span_starts(s, "-----") || kt_span_starts(s, "(Overruns:"))
		return true;
	if (kt_span_accept(&s, "}")) {
		graph->kind = KT_GRAPH_EXIT;
		parse_tail(s, graph);
		return true;
	}
	if (!kt_span_accept(&s, "/*"))
		return parse_function(s, graph);
	kt_span_cut_end(&s, "*/");
	graph->kind = KT_GRAPH_COMMENT;
	graph->text = kt_span_trim(s);
	return true;
}

bool kt_text_parse_call(struct kt_text_span rest, struct kt_graph_line *graph)
{
	struct kt_text_span column;

	*graph = (struct kt_graph_line){ .has_columns = true };
	return take_column(&rest, &column) && parse_duration(column, graph) &&
	       parse_call(rest, 2, graph);
}

/* "384.905506 |" or, since the start, "1234 us |" */
static bool take_time(struct kt_text_span *line, struct kt_text_head *head)
{
	struct kt_text_span s = *line, column;
	u8 decimals;
	u64 ts;

	if (!take_column(&s, &column) || !kt_span_decimal(&column, 9, &ts, &decimals))
		return false;
	if (!decimals && kt_span_is(column, " us"))
		ts /= 1000000;
	else if (column.p != column.end || !decimals)
		return false;
	if (!head->has_time)
		head->ts = ts;
	head->has_time = true;
	head->decimals = 6;
	*line = s;
	return true;
}

static bool take_cpu(struct kt_text_span *line, int *cpu)
{
	struct kt_text_span s = *line;
	u64 n;

	kt_span_blanks(&s);
	if (!kt_span_digits(&s, &n) || n >= KT_TEXT_MAX_CPUS || !kt_span_accept(&s, ")"))
		return false;
	*cpu = (int)n;
	*line = s;
	return true;
}

static bool take_task(struct kt_text_span *line, struct kt_text_head *head)
{
	struct kt_text_span s = *line, column, comm;
	int tid;

	if (!take_column(&s, &column) || kt_span_starts(column, "/*") ||
	    !kt_text_parse_task(column, &comm, &tid))
		return false;
	head->comm = comm;
	head->tid = tid;
	*line = s;
	return true;
}

static bool take_flags(struct kt_text_span *line, struct kt_text_head *head)
{
	struct kt_text_span s = *line, column;

	if (!take_column(&s, &column) || kt_span_len(column) < 3)
		return false;
	for (const char *p = column.p; p < column.end; p++)
		if (*p != '.' && !kt_is_name_char(*p))
			return false;
	head->flags = column;
	*line = s;
	return true;
}

/* "bash-123   =>   sshd-456" */
static bool parse_switch(struct kt_text_span s, struct kt_text_head *head,
			 struct kt_graph_line *graph)
{
	const char *arrow = kt_span_len(s) < 80 ? kt_span_find(s, " => ") : NULL;
	struct kt_text_span comm;
	int tid;

	if (!arrow || memchr(s.p, '|', kt_span_len(s)))
		return false;
	graph->from = (struct kt_text_span){ s.p, arrow };
	if (!kt_text_parse_task(graph->from, &comm, &tid) ||
	    !kt_text_parse_task((struct kt_text_span){ arrow + 4, s.end }, &head->comm, &head->tid))
		return false;
	graph->kind = KT_GRAPH_SWITCH;
	return true;
}

bool kt_text_parse_graph(struct kt_text_span line, struct kt_text_head *head,
			 struct kt_graph_line *graph)
{
	const char *start = line.p;
	struct kt_text_span s, column;
	size_t margin = 0;

	*head = (struct kt_text_head){ .tid = KT_UNKNOWN,
				       .tgid = KT_UNKNOWN,
				       .comm_limit = COMM_LIMIT };
	*graph = (struct kt_graph_line){ 0 };
	while (take_time(&line, head))
		margin = 2;
	if (take_cpu(&line, &head->cpu))
		margin = 1;
	graph->has_columns = margin;
	if (margin && parse_switch(line, head, graph))
		return true;
	if (take_task(&line, head))
		margin = 1;
	if (take_flags(&line, head))
		margin = 1;
	s = line;
	if (take_column(&s, &column) && parse_duration(column, graph)) {
		line = s;
		margin = 2;
	}
	graph->has_columns = line.p != start;
	return parse_call(line, margin, graph);
}

static void set_task(struct kt_graph_cpu *cpu, struct kt_text_span comm, int tid)
{
	size_t len = kt_min(kt_span_len(comm), sizeof(cpu->comm) - 1);

	cpu->searched = true;
	cpu->tid = tid;
	memcpy(cpu->comm, comm.p, len);
	cpu->comm[len] = '\0';
}

/* Only a CPU's first switch says who was running there before it. */
static void find_first_task(struct kt_graph_cpu *cpu, int number, struct kt_text_span ahead)
{
	const char *arrow;

	set_task(cpu, kt_span_of(""), KT_UNKNOWN);
	ahead.end = ahead.p + kt_min(kt_span_len(ahead), MAX_LOOK_AHEAD);
	while ((arrow = kt_span_find(ahead, " => "))) {
		struct kt_text_span line = { arrow, arrow }, comm;
		int on, tid;

		while (line.p > ahead.p && line.p[-1] != '\n' && line.p[-1] != '\r')
			line.p--;
		kt_log_strip_prefix(&line);
		if (take_cpu(&line, &on) && on == number && kt_text_parse_task(line, &comm, &tid)) {
			set_task(cpu, comm, tid);
			return;
		}
		ahead.p = arrow + 4;
	}
}

int kt_graph_place(struct kt_graph_state *state, const struct kt_graph_line *graph,
		   struct kt_text_span ahead, struct kt_text_head *head)
{
	struct kt_graph_cpu *cpu;

	if (kt_vec_extend(&state->cpus, (size_t)head->cpu + 1))
		return -ENOMEM;
	cpu = &state->cpus.items[head->cpu];
	if (graph->kind == KT_GRAPH_SWITCH)
		set_task(cpu, head->comm, head->tid);
	if (head->tid == KT_UNKNOWN) {
		if (!cpu->searched)
			find_first_task(cpu, head->cpu, ahead);
		head->tid = cpu->tid;
		head->comm = kt_span_of(cpu->comm);
	}
	if (!head->has_time)
		head->ts = cpu->clock;
	return 0;
}

/* Each CPU has an idle task of its own, and all have the id 0. */
static struct frame *frame_at(struct kt_graph_state *state, const struct kt_text_head *head,
			      u32 depth)
{
	struct stack *stack;

	state->stacks.value_size = sizeof(*stack);
	stack = kt_map_put_int(&state->stacks, (u64)(head->tid > 0 ? head->tid : -1 - head->cpu));
	return !stack || kt_vec_extend(&stack->frames, depth + 1) ? NULL :
								    &stack->frames.items[depth];
}

static inline void put_pair(struct kt_buf *body, const char *key, struct kt_text_span value)
{
	if (value.p == value.end)
		return;
	kt_buf_puts(body, key);
	kt_buf_add(body, value.p, kt_span_len(value));
}

static void describe(struct kt_buf *body, struct kt_text_span name,
		     const struct kt_graph_line *graph)
{
	body->len = 0;
	put_pair(body, "func=", name);
	kt_buf_puts(body, " depth=");
	kt_buf_u64(body, graph->depth);
	put_pair(body, " module=", graph->module);
}

int kt_graph_enter(struct kt_graph_state *state, const struct kt_graph_line *graph,
		   const struct kt_text_head *head, struct kt_buf *body)
{
	struct frame *frame = frame_at(state, head, graph->depth);
	void *name;

	state->names.value_size = 1;
	name = kt_map_put(&state->names, graph->text.p, kt_span_len(graph->text));
	if (!frame || !name)
		return -ENOMEM;
	*frame = (struct frame){ kt_map_key(&state->names, name, NULL), head->ts };
	describe(body, graph->text, graph);
	put_pair(body, " retaddr=", graph->caller);
	/* Without BTF, the kernel has no names for the arguments. */
	if (kt_span_len(graph->args))
		put_pair(body, kt_span_find(graph->args, "=") ? " " : " args=", graph->args);
	return body->failed ? -ENOMEM : 0;
}

int kt_graph_leave(struct kt_graph_state *state, const struct kt_graph_line *graph,
		   struct kt_text_head *head, struct kt_buf *body)
{
	struct frame *frame = frame_at(state, head, graph->depth);
	struct kt_text_span name = graph->text;

	if (!frame)
		return -ENOMEM;
	if (!kt_span_len(name))
		name = kt_span_of(frame->name ? frame->name : "[unknown]");
	if (graph->kind == KT_GRAPH_LEAF || (!head->has_time && frame->name))
		head->ts = kt_max(head->ts, frame->ts + graph->duration);
	if (!head->has_time)
		state->cpus.items[head->cpu].clock = head->ts;
	frame->name = NULL;
	describe(body, name, graph);
	if (graph->has_duration) {
		u64 end = kt_max(head->ts, graph->duration);

		kt_buf_puts(body, " calltime=");
		kt_buf_u64(body, end - graph->duration);
		kt_buf_puts(body, " rettime=");
		kt_buf_u64(body, end);
	}
	put_pair(body, " retval=", graph->retval);
	return body->failed ? -ENOMEM : 0;
}

void kt_graph_fini(struct kt_graph_state *state)
{
	kt_map_for_each(&state->stacks, struct stack, stack)
		kt_vec_fini(&stack->frames);
	kt_map_fini(&state->stacks);
	kt_map_fini(&state->names);
	kt_vec_fini(&state->cpus);
}
