/*
 * How scripts reach the kernel. Private to this folder.
 *
 *	path		what a script asks for, such as $file->f_inode->i_ino, at any site
 *	hook		a provider's side of one site
 *	location	one event, which all the hooks at one place share
 *	reading		how one hook gets the value of one path
 *
 * Binding (bind.c) turns expressions into paths. Planning (plan.c) asks each hook for a reading of
 * the paths that survive, and adds the locations to the plan. All that the running kernel had to
 * answer goes into a memo (memo.c), which a recording keeps so that a replay can plan without a
 * kernel.
 */
#ifndef KT_PROVIDERS_HOOK_H
#define KT_PROVIDERS_HOOK_H

#include "plan/site/site.h"
#include "plan/syscalls.h"
#include "script/builtin.h"
#include "script/values.h"

#define KT_NEEDS_ENTRY (KT_NEEDS_PRIVATE << 0)	  /* a return needs to be paired with its entry */
#define KT_NEEDS_KEPT (KT_NEEDS_PRIVATE << 1)	  /* it looks up what keep_string() saved */
#define KT_NEEDS_ARGS (KT_NEEDS_PRIVATE << 2)	  /* the arguments of a system call */
#define KT_NEEDS_STRINGS (KT_NEEDS_PRIVATE << 3)  /* and the strings that they point to */
#define KT_NEEDS_FILES (KT_NEEDS_PRIVATE << 4)	  /* the table of descriptors */
#define KT_NEEDS_FDS (KT_NEEDS_PRIVATE << 5)	  /* in all its detail */
#define KT_NEEDS_MEMORY (KT_NEEDS_PRIVATE << 6)	  /* what a system call's arguments point to */
#define KT_NEEDS_DATA (KT_NEEDS_PRIVATE << 7)	  /* as much of its data as a string holds */
#define KT_NEEDS_CALLER (KT_NEEDS_PRIVATE << 8)	  /* in a return probe, the caller's name */
#define KT_NEEDS_ARGV (KT_NEEDS_PRIVATE << 9)	  /* the arguments of each exec */
#define KT_NEEDS_PARENTS (KT_NEEDS_PRIVATE << 10) /* who adopts an orphan */

#define KT_MAX_BYTES 256 /* that %m and %M read through a probe */
#define KT_CALLER_FIELD "return_to"
#define KT_SHOWN_BYTES 50 /* of a system call's data, in argstr and buf_str */

enum kt_path_step {
	/* Roots. */
	KT_STEP_VARIABLE, /* text: "file", "return", "arg1", "$parms", "%rdi" */
	KT_STEP_CONSTANT, /* number */
	KT_STEP_CURRENT,  /* the current task */
	KT_STEP_BAD,	  /* text says why it cannot be read; for number, see kt_path_stored() */

	KT_STEP_ENTRY,	/* the value so far is taken at entry */
	KT_STEP_MEMBER, /* text */
	KT_STEP_INDEX,	/* number */
	KT_STEP_CAST,	/* text is the type */
	KT_STEP_ADDRESS,
	KT_STEP_ADD, /* number, in bytes */
	/* For these three, number is a size in bytes, negated for a signed value. */
	KT_STEP_NARROW,
	KT_STEP_LOAD,
	KT_STEP_USER_LOAD,
	KT_STEP_STRING,
	KT_STEP_USER_STRING,
	KT_STEP_BYTES,	/* number is how many, at most; they are not escaped */
	KT_STEP_PRETTY, /* number is the depth */
};

/* Paths are interned, so equal ones are one object. */
struct kt_path {
	const struct kt_path *parent, *root;
	enum kt_path_step step;
	const char *text;
	s64 number;
	const char *key; /* as a script might write it */
	u32 id, depth;
	bool is_string;
};

/* A field by name, looked up again only when the kind of record changes. */
struct kt_field_ref {
	const char *name;
	const struct kt_event *event;
	const struct kt_field *field;
	struct kt_field text; /* the reader, for text input */
};

struct kt_reading_part {
	const char *before;
	struct kt_reading *reading; /* may be NULL */
	char format;		    /* 'd', 'x' or 's' */
};

struct kt_reading {
	const struct kt_path *path;
	/* Sets call->result. It may return KT_UNREADABLE. */
	int (*read)(struct kt_call *call, struct kt_reading *reading);
	u32 needs;
	s64 number; /* a constant, an addend or an argument's index */
	const char *text;
	u32 bits; /* if not 0, the value is cut to these and extended */
	bool is_signed;

	struct kt_field_ref field;
	s64 item; /* 1 + an index into an array field; 0 for none */
	/* The pointers on the way. The kernel leaves garbage in a field that it cannot fetch. */
	KT_LIST(struct kt_field_ref) guards;
	bool saved; /* the fields are those of the hit's saved record */

	struct kt_fetch *fetch; /* to be added to @location when the reading is captured */
	struct kt_location *location;
	const char *caveat; /* a warning, if the reading is used */

	KT_LIST(struct kt_reading_part) parts; /* of $$parms and the like */
	struct kt_span span;
	u64 faults;
};

#define KT_UNREADABLE 1

struct kt_location_arg {
	const char *name, *fetch;
};

struct kt_saved_record {
	struct kt_record rec;
	struct kt_buf bytes;
};

struct kt_location {
	const char *key;
	const struct kt_probe_site *probe; /* NULL in a replay */
	const char *system, *name;	   /* of its records; for text input, @name may be a glob */
	KT_LIST(struct kt_location_arg) args;
	struct kt_plan_event *event;
	bool anywhere;
	/* For the probe that gives a tracepoint its raw arguments: by CPU and interrupt level. */
	KT_VEC(struct kt_saved_record) latest;
};

struct kt_hook {
	const struct kt_hook_ops *ops;
	struct kt_site *site;
	const char *function; /* what ppfunc() gives */
	const char *module;
	bool is_return, anywhere;
	struct kt_location *location;
	/* Hooks at one address within a function may see different variables. */
	const struct kt_probe_site *within; /* NULL in a replay */
	const char *scope;		    /* for the memo; NULL at other places */
	struct kt_location *companion;	    /* of a tracepoint, if raw arguments are read */
	const struct kt_syscall *call;	    /* NULL for any */
	bool is_matched;		    /* a wildcard named that call */
	const struct kt_plan_sampler *sampling;
	int sampler; /* its index in the plan */

	KT_LIST(struct kt_reading *) readings; /* by the id of the path */
	u32 needs;
	const char *filter;	    /* for the event of @location */
	struct kt_pairing *pairing; /* of a return hook that needs its entry, and of that entry */
	struct kt_hook *opens;	    /* in such an entry: the return hook */
	struct kt_field_ref stack_pointer;
	u64 unpaired, unreturned;
};

typedef KT_LIST(struct kt_hook *) kt_hooks;

struct kt_hook_variable {
	const char *name, *type;
};

typedef KT_LIST(struct kt_hook_variable) kt_hook_variables;

/* These return 0 or -errno, with a message in cc->err that has no place yet. */
struct kt_hook_ops {
	enum kt_site_class class;
	/* Fills @reading for its path, whose root is a variable. It adds nothing to the plan. */
	int (*find)(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading);
	/* Optional: whether $@name is a string. */
	bool (*is_string)(struct kt_compiler *cc, struct kt_hook *hook, const char *name);
	/* Optional. With @all, also those that $$parms leaves out. */
	void (*variables)(struct kt_compiler *cc, struct kt_hook *hook, bool all,
			  kt_hook_variables *variables);
	/* Optional, for returns: turns @entry, a copy of @hook, into that of its entry. */
	int (*twin)(struct kt_compiler *cc, struct kt_hook *hook, struct kt_hook *entry);
	/* Asks for the records, once all readings are captured. Also called in a replay. */
	int (*plan)(struct kt_compiler *cc, struct kt_hook *hook);
	/* Optional: appends those of $$locals. False if they are unknown. */
	bool (*locals)(struct kt_compiler *cc, struct kt_hook *hook, kt_hook_variables *variables);
};

struct kt_event_route;

/* What cc->sites points to. */
struct kt_provider_state {
	struct kt_map paths;	  /* key to struct kt_path */
	struct kt_map locations;  /* key to struct kt_location */
	struct kt_map memo;	  /* question to const char * */
	struct kt_map kept;	  /* address to char *, for keep_string() */
	struct kt_map remembered; /* see stored.c */
	kt_hooks hooks;		  /* those that the VM serves, in the order in which they run */
	KT_LIST(struct kt_pairing *) pairings;
	struct kt_syscall_request syscalls;
	struct kt_map holders; /* of sockets, by inode; zeroed until it is needed */
	bool has_syscalls, has_fds, has_argv, keeps_strings, scoped;
	bool task_handles; /* task pointers read as thread ids, to compare with task_current() */
	u32 needs;

	struct kt_vm *vm;
	struct kt_source *source, *decoder;
	KT_VEC(struct kt_event_route *) routes; /* by the serial of the event */
	kt_hooks *syscall_routes;
	u32 return_pop; /* how far a return moves the stack pointer */
	u64 nr_cut;	/* times that %m was asked for more than was captured */
	s64 epoch;
	struct kt_buf scratch;
};

/* What a context's `data` points to. */
struct kt_hit {
	struct kt_provider_state *set;
	struct kt_hook *hook;
	const struct kt_syscall_step *step;
	const struct kt_record *saved; /* the entry's, or that of a tracepoint's companion */
	struct kt_open_call *call;
};

/* hook.c */
struct kt_hook *kt_hook_add(struct kt_compiler *cc, kt_sites *sites,
			    const struct kt_provider *provider, const char *name);
struct kt_location *kt_location_get(struct kt_compiler *cc, const char *key);
/* The name of the field that holds @fetch, which is added if new; NULL if there is no room. */
const char *kt_location_field(struct kt_compiler *cc, struct kt_location *location,
			      const char *hint, const char *fetch);
/* Adds the location's probe to the plan, once; in a replay, recalls the name of its event. */
int kt_location_plan(struct kt_compiler *cc, struct kt_location *location);
/* Streams the location's event with @hook's filter, and the stacks that it needs. */
int kt_location_stream(struct kt_compiler *cc, struct kt_location *location,
		       const struct kt_hook *hook);
/* The string of the part called @name; NULL if there is none. */
const char *kt_point_string(const struct kt_point *point, const char *name);

static inline struct kt_hook *kt_hook_of(const struct kt_site *site)
{
	return site && site->provider->ops ? site->data : NULL;
}

/* What the memo keeps the answers about a hook's variables under. */
static inline const char *kt_hook_scope(const struct kt_hook *hook)
{
	return hook->scope ?: hook->site->name;
}

/* path.c */
const struct kt_path *kt_path_step(struct kt_compiler *cc, const struct kt_path *parent,
				   enum kt_path_step step, const char *text, s64 number);
const struct kt_path *kt_path_variable(struct kt_compiler *cc, const char *name, bool is_string);
bool kt_path_has(const struct kt_path *path, enum kt_path_step step);
/* The nearest path, from @path up, that is not just a mark of entry. */
const struct kt_path *kt_path_plain(const struct kt_path *path);
/* "->a->b", if @path is only members of its root, or of its root as a pointer to @type. */
const char *kt_path_members(struct kt_compiler *cc, const struct kt_path *path, const char *type);
/* Applies the steps of @path to @fetch, which holds its root. @probe may be NULL. */
int kt_path_apply(struct kt_compiler *cc, const struct kt_probe_site *probe,
		  const struct kt_path *path, struct kt_fetch *fetch);

/* memo.c */
struct kt_provider_state *kt_provider_state(struct kt_compiler *cc);
/* Answers last as long as the script; NULL if there is none. */
#define KT_NOTE_SCRIPT "script"
#define KT_MEMO_SEPARATOR "\x1f"
void kt_memo_put(struct kt_compiler *cc, const char *topic, const char *key, const char *answer);
const char *kt_memo_get(struct kt_compiler *cc, const char *topic, const char *key);
/* Cuts the next item off an answer; NULL at its end. */
const char *kt_memo_item(struct kt_compiler *cc, const char **answer);
int kt_memo_save(struct kt_compiler *cc, struct kt_trace *trace);
/* -ENOENT: the recording lacks @what. */
int kt_memo_missing(struct kt_compiler *cc, const char *what);

/* find.c. @hook is NULL in the run loop's probes. */
int kt_hook_find(struct kt_compiler *cc, struct kt_hook *hook, const struct kt_path *path,
		 struct kt_reading **result);
/* For a provider's find(): reads @root, with the path's steps applied, by @location's probe. */
int kt_reading_fetch(struct kt_compiler *cc, struct kt_reading *reading,
		     struct kt_location *location, const struct kt_fetch *root);
/* The same in a replay, from what kt_reading_capture() left in the memo. */
int kt_reading_recall(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading);
int kt_reading_fetch_text(struct kt_compiler *cc, const struct kt_reading *reading,
			  const char **text);
int kt_reading_capture(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading);
/* Applies a step that narrows, if @path ends in one, and returns the rest. */
const struct kt_path *kt_reading_narrow(struct kt_reading *reading, const struct kt_path *path);
bool kt_reading_may_fault(const struct kt_reading *reading);

/* pretty.c: $$parms, $$vars, $$return and $x$. */
bool kt_path_is_template(const struct kt_path *path);
int kt_template_find(struct kt_compiler *cc, struct kt_hook *hook, struct kt_reading *reading);

/* read.c */
extern const struct kt_builtin kt_value_long, kt_value_string, kt_value_string_or;
/* These take a length first. */
extern const struct kt_builtin kt_value_string_n, kt_value_bytes;
struct kt_node *kt_node_value(struct kt_compiler *cc, struct kt_span span,
			      const struct kt_path *path);
/* Whether its data is a path that planning has to capture. */
bool kt_node_reads_path(const struct kt_node *node);
const struct kt_field *kt_field_ref_bind(struct kt_field_ref *ref, const struct kt_record *rec);
int kt_read_constant(struct kt_call *call, struct kt_reading *reading);
int kt_read_field(struct kt_call *call, struct kt_reading *reading);
int kt_read_tgid_of_field(struct kt_call *call, struct kt_reading *reading);

static inline s64 kt_reading_cut(const struct kt_reading *reading, u64 value)
{
	unsigned int spare = -reading->bits & 63U;

	return reading->is_signed ? (s64)(value << spare) >> spare : (s64)(value << spare >> spare);
}

/* memory.c: the built-ins that binding turns into paths, by their variant. */
enum kt_intrinsic {
	KT_IS_ARG = 1 << 8, /* the low byte has a size, or a size negated */
	KT_IS_LOAD = 2 << 8,
	KT_IS_USER_LOAD = 3 << 8,
	KT_IS_STRING = 4 << 8,
	KT_IS_USER_STRING = 5 << 8,
	KT_IS_RETURN = 6 << 8,
	KT_IS_REGISTER = 7 << 8,
	KT_IS_CURRENT = 8 << 8,
	KT_IS_KEEP = 9 << 8,
	KT_IS_ANYWHERE = 10 << 8,
	KT_IS_HZ = 11 << 8,
	KT_IS_BYTES = 12 << 8,
	KT_IS_BOUNDED =
		1, /* with KT_IS_STRING or KT_IS_USER_STRING: a length follows the address */
};

extern const struct kt_builtin kt_memory_builtins[], kt_keep_string, kt_kept_string,
	kt_kept_string_n;

/* chain.c: the path of a node that reads kernel data, given @base, the path of its first kid. */
const struct kt_path *kt_chain_path(struct kt_compiler *cc, const kt_sites *sites,
				    const struct kt_node *node, const struct kt_path *base);
bool kt_node_is_chain(const struct kt_node *node);

/* relatives.c: members of tasks, from the process table. */
/* Fills @reading for the steps of its path after @start, a task; false if they are not known. */
bool kt_relative_find(struct kt_compiler *cc, const struct kt_path *start,
		      struct kt_reading *reading);
int kt_relative_read(struct kt_call *call, const struct kt_reading *reading, s64 tid);
/* Whether it is the current task or one of its relatives, and so a thread id. */
bool kt_path_is_handle(struct kt_compiler *cc, const struct kt_path *path);

/* stored.c. @node, whose value is that of @origin, goes into a global's key or value. */
struct kt_store {
	struct kt_node *node;
	const struct kt_path *origin, *slot;
	const kt_sites *sites;
};

typedef KT_LIST(struct kt_store) kt_stores;

/* The root for what is in that key of @global, or for -1 in its value; for NULL, from anywhere. */
const struct kt_path *kt_path_stored(struct kt_compiler *cc, const struct kt_var *global, int key);
/* Binds a chain that starts at such a root. */
void kt_stored_recall(struct kt_compiler *cc, struct kt_node *node, const struct kt_path *path);
/* Once all is bound: decides how each of those gets its value. */
void kt_stored_link(struct kt_compiler *cc, const kt_stores *stores);

/* entry.c */
struct kt_entry_value {
	s64 number; /* or the length of a string */
	size_t offset;
};

/* A call that has not returned yet. */
struct kt_open_call {
	const struct kt_hook *hook; /* of its return */
	u64 mark;		    /* its stack pointer; a system call's time of entry */
	u64 ts;
	struct kt_saved_record saved;
	KT_VEC(struct kt_entry_value) values;
	struct kt_buf strings;
};

/* Moves the expressions of @entry in @handler to a new handler, which is NULL if there are none. */
int kt_entry_split(struct kt_compiler *cc, struct kt_handler *handler, struct kt_handler **entry);
struct kt_pairing *kt_pairing_new(struct kt_compiler *cc);
/* NULL if memory runs out; and if the entry was not seen. Valid until the next of either. */
struct kt_open_call *kt_pairing_enter(struct kt_pairing *pairing, const struct kt_hook *hook,
				      const struct kt_record *rec, u64 mark);
struct kt_open_call *kt_pairing_leave(struct kt_pairing *pairing, const struct kt_hook *hook,
				      const struct kt_record *rec, u64 mark);
void kt_pairing_clear(struct kt_pairing *pairing);
int kt_record_save(struct kt_saved_record *saved, const struct kt_record *rec);

/* filter.c: what every record that @hook's handler acts on passes; NULL for no test. */
const char *kt_hook_filter(struct kt_compiler *cc, const struct kt_hook *hook);
/* The same for all the hooks on a system call's steps. It takes the compiler. */
kt_syscall_condition kt_syscall_hooks_filter;

/* context.c and stack.c */
extern const struct kt_builtin kt_clock_builtins[], kt_task_builtins[], kt_probe_builtins[];
extern const struct kt_builtin kt_stack_builtins[];
int kt_return_clock(struct kt_call *call, const struct kt_builtin *clock, u64 ts);
int kt_return_execname(struct kt_call *call);

/* program.c */
extern const struct kt_builtin kt_program_builtins[];
void kt_command_lines_plan(struct kt_compiler *cc, struct kt_provider_state *set);
/* Tells the process table of an exec's arguments. 0 or -ENOMEM. */
int kt_command_lines_feed(struct kt_provider_state *set, const struct kt_record *rec,
			  const struct kt_syscall_step *step);

/* fds.c */
extern const struct kt_builtin kt_fd_builtins[];
/* Has the run follow descriptors if the script asks about them, before its calls are planned. */
int kt_fd_builtins_plan(struct kt_compiler *cc, struct kt_provider_state *set);

/* prologue.c. @call is NULL for syscall_any. */
const char *kt_syscall_prologue(struct kt_compiler *cc, const struct kt_syscall *call,
				bool is_return);

/* buffers.c. These are for the argument @index of a system call. */
/* The bits of enum kt_access that it can have; for -1, that any argument can. */
unsigned int kt_syscall_access(const struct kt_syscall *call, int index);
/* Has @reading ask for what it points to, or says why that cannot be had. */
int kt_syscall_need_memory(struct kt_compiler *cc, const struct kt_hook *hook, int index,
			   struct kt_reading *reading);
int kt_buffer_find(struct kt_compiler *cc, const struct kt_hook *hook, int index,
		   struct kt_reading *reading);
/* $$family, $$ip and the other parts of what bind and connect are given. */
bool kt_is_address_part(const char *name);
int kt_address_find(struct kt_compiler *cc, const struct kt_hook *hook, struct kt_reading *reading);

/* The providers. */
extern const struct kt_provider kt_function_providers[], kt_tracepoint_providers[];
extern const struct kt_provider kt_syscall_providers[], kt_sample_providers[];
extern const struct kt_provider kt_watch_providers[];
/* Warns of calls that C libraries have replaced by others, which the script does not probe. */
void kt_syscall_warn_successors(struct kt_compiler *cc);
/* In the event of the entry; NULL if the kernel has none. */
const struct kt_field *kt_syscall_argument_field(struct kt_compiler *cc,
						 const struct kt_syscall *call, s64 index);
/* For kt_site_kernel_value(). */
bool kt_syscall_kernel_value(struct kt_compiler *cc, const struct kt_hook *hook,
			     const struct kt_reading *reading, struct kt_kernel_value *value);
/* NULL for text input. */
const struct kt_event *kt_tracepoint_format(struct kt_compiler *cc, const struct kt_hook *hook);

#endif
