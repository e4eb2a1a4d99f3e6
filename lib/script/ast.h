/* The syntax tree. Every node has one shape, so that copying, comparing and walking are generic. */
#ifndef KT_AST_H
#define KT_AST_H

#include "base/buf.h"
#include "trace/schema.h"

struct kt_compiler;

struct kt_file {
	const char *name;
	const char *text;
	bool library; /* embedded, or found through -I */
	bool sealed;  /* ktrace's own: it does not see the script's globals and functions */
};

/* A NULL @file is no place at all. */
struct kt_span {
	const struct kt_file *file;
	u32 offset, len;
};

/* A list in the compiler's arena: grow it with kt_list_push(), read it with kt_vec_for_each(). */
#define KT_LIST KT_VEC
typedef KT_LIST(struct kt_node *) kt_nodes;

enum kt_script_type {
	KT_UNTYPED, /* not inferred yet; afterwards, no value */
	KT_LONG,
	KT_STRING,
	KT_STATS,
};

/* The comments give the members in use, and the kids in order. A kid marked ? may be NULL. */
enum kt_node_kind {
	KT_N_NUMBER,	/* number */
	KT_N_STRING,	/* text, with its length in number */
	KT_N_VAR,	/* text, var: a scalar */
	KT_N_INDEX,	/* text, var; KEY... */
	KT_N_IN,	/* text, var; KEY?... where NULL is the wildcard */
	KT_N_UNARY,	/* op; A */
	KT_N_BINARY,	/* op; A, B */
	KT_N_MATCH,	/* op is EQ for =~ and NE for !~; SUBJECT, PATTERN */
	KT_N_TERNARY,	/* CONDITION, A, B */
	KT_N_ASSIGN,	/* op is NONE for =, ADD for +=, SAMPLE for <<<; VAR or INDEX, VALUE */
	KT_N_INCREMENT, /* number is 1 or -1, op is POST for x++; VAR or INDEX */
	KT_N_CALL,	/* text, then either function, or builtin and data; ARGUMENT... */
	KT_N_PRINT,   /* text is the name, op has KT_PRINT_*; [FORMAT or SEPARATOR,] ARGUMENT... */
	KT_N_EXTRACT, /* op is a kt_extractor; VAR or INDEX, NUMBER... */
	KT_N_BUCKET,  /* @hist_log(v)[i]; EXTRACT, INDEX */

	/* kt_sites_bind() and kt_sites_plan() replace these, most of them by built-in calls. */
	KT_N_TARGET,	/* text is what follows the first $: "file", "$parms"; but see PRETTY */
	KT_N_MEMBER,	/* text; BASE, for BASE->text */
	KT_N_SUBSCRIPT, /* BASE, INDEX, where BASE is not a plain name */
	KT_N_PRETTY,	/* number is 1 for BASE$ and 2 for BASE$$; BASE */
	KT_N_ADDRESS,	/* &A; A */
	KT_N_CAST,	/* text is the type; POINTER, [STRING that names its module] */
	KT_N_ENTRY,	/* @entry(A); A. It has the type of A, and may stay until planning */
	KT_N_AT,	/* any other @text(ARGUMENT...): @var, @const, @cast_module_sizeof */
	KT_N_DEFINED,	/* A. Folded before binding. @choose_defined is parsed into it */

	/* Statements. An expression is a statement too, and an empty block is the empty one. */
	KT_N_BLOCK, /* STATEMENT... */
	KT_N_IF,    /* CONDITION, THEN, ELSE? */
	KT_N_FOR,   /* INIT?, CONDITION?, STEP?, BODY; also while */
	/*
	 * INDEX with KEY? slices (no kids if there is no slice) or EXTRACT of a histogram, a BLOCK
	 * of the key VARs, value VAR?, LIMIT?, BODY. number is 0, or 1 to sort by value and 2 and
	 * up by a key, negated for a descending order; op is the kt_extractor to sort by.
	 */
	KT_N_FOREACH,
	KT_N_DELETE, /* VAR for a scalar or a whole array, or INDEX with KEY?... */
	KT_N_RETURN, /* VALUE? */
	KT_N_NEXT,
	KT_N_BREAK,
	KT_N_CONTINUE,
	KT_N_TRY,	/* BODY, VAR?, CATCH */
	KT_N_REFUSED,	/* text names a construct that cannot run: an error if it is reached */
	KT_N_SHORTHAND, /* op is a kt_shorthand; VALUE?, KEY... Gone once names are resolved */
};

enum kt_op {
	KT_OP_NONE,
	KT_OP_ADD,
	KT_OP_SUB,
	KT_OP_MUL,
	KT_OP_DIV,
	KT_OP_MOD,
	KT_OP_SHL,
	KT_OP_SHR,
	KT_OP_SHR_UNSIGNED,
	KT_OP_BIT_AND,
	KT_OP_BIT_OR,
	KT_OP_BIT_XOR,
	KT_OP_EQ,
	KT_OP_NE,
	KT_OP_LT,
	KT_OP_LE,
	KT_OP_GT,
	KT_OP_GE,
	KT_OP_AND,
	KT_OP_OR,
	KT_OP_CONCAT,
	KT_OP_SAMPLE,
	KT_OP_NEGATE,
	KT_OP_NOT,
	KT_OP_COMPLEMENT,
	KT_OP_POST,
};

#define KT_PRINT_TO_STRING 1
#define KT_PRINT_FORMAT 2
#define KT_PRINT_SEPARATOR 4
#define KT_PRINT_NEWLINE 8

enum kt_extractor {
	KT_X_COUNT,
	KT_X_SUM,
	KT_X_MIN,
	KT_X_MAX,
	KT_X_AVG,
	KT_X_VARIANCE,
	KT_X_HIST_LOG,
	KT_X_HIST_LINEAR,
};

/* `count by K` becomes g[K]++, `sum(E) by K` g[K] += E, and `hist(E) by K` g[K] <<< E. */
enum kt_shorthand {
	KT_SHORT_NONE,
	KT_SHORT_COUNT,
	KT_SHORT_SUM,
	KT_SHORT_HIST,
};

struct kt_node {
	enum kt_node_kind kind;
	enum kt_script_type type;
	int op;
	struct kt_span span;
	s64 number;
	const char *text;
	struct kt_var *var;
	struct kt_function *function;
	const struct kt_builtin *builtin;
	void *data; /* for the built-in; copies of the node share it */
	kt_nodes kids;
	enum kt_script_type declared; /* by the function that was inlined here */
};

#define KT_MAX_KEYS 9

struct kt_var {
	const char *name;
	struct kt_span span;
	enum kt_script_type type; /* of an array's values */
	bool global, is_private;
	u32 index; /* in kt_compiler.globals; a local's register */

	/* The rest is for globals. */
	int nr_keys; /* 0 for a scalar; -1 until known */
	enum kt_script_type key_types[KT_MAX_KEYS];
	u64 capacity;	      /* as declared, or 0; binding only if it wraps */
	bool wraps;	      /* a % array */
	KT_LIST(u32) slices;  /* for each way that * is used, a bit for each key that is given */
	struct kt_node *init; /* a literal or NULL, after -G */
	/* Set with the types. ++, op= and <<< as statements only write. */
	bool read, written;
	/*
	 * An aggregate, or an array that events only add to. It goes by its keys where others go by
	 * age, so that the order does not show whether the kernel or the VM counted.
	 */
	bool by_key;
	bool reported;	/* printed at the end: a shorthand, an unread global, or for --format */
	u32 extractors; /* 1 << kt_extractor for each that is needed, by the final report too */
	s64 low, high, step; /* of its @hist_linear */

	enum kt_shorthand shorthand;
	const char *title;		    /* of a shorthand: its probe */
	const char *value_name;		    /* "count", "sum($count)" */
	const char *key_names[KT_MAX_KEYS]; /* as written */
};

typedef KT_LIST(struct kt_var *) kt_vars;

struct kt_function {
	const char *name;
	struct kt_span span;
	enum kt_script_type type;
	u32 nr_params;
	kt_vars locals; /* the parameters come first */
	struct kt_node *body;
	s64 priority;
	bool is_private;
	struct kt_function *overload; /* where `next` goes on */
	bool resolved;		      /* its names are; then it is folded and pruned too */
	bool effects;		      /* calling it may do more than give a value */
	u32 search;		      /* the last of kt_compiler.searches to have found it */
	struct kt_code *code;
};

typedef KT_LIST(struct kt_function *) kt_functions;

/* One part of a probe point: name, name("text") or name(number). */
struct kt_part {
	const char *name;    /* may hold * */
	struct kt_node *arg; /* STRING, NUMBER or NULL */
};

struct kt_point {
	KT_LIST(struct kt_part) parts;
	struct kt_span span;
	bool optional;		   /* ? or ! */
	bool sufficient;	   /* ! */
	struct kt_node *condition; /* if (...), which becomes a leading `if (!...) next` */
};

/* None of these returns NULL: see kt_cc_alloc(). */
struct kt_node *kt_node_new(struct kt_compiler *cc, enum kt_node_kind kind, struct kt_span span);
struct kt_node *kt_node_number(struct kt_compiler *cc, struct kt_span span, s64 number);
struct kt_node *kt_node_string(struct kt_compiler *cc, struct kt_span span, const char *text);
struct kt_node *kt_node_var(struct kt_compiler *cc, struct kt_span span, struct kt_var *var);
/* A typed call with no arguments yet. @builtin need not be in any table. */
struct kt_node *kt_node_builtin(struct kt_compiler *cc, struct kt_span span,
				const struct kt_builtin *builtin, void *data);
/* Unary if @b is NULL. These two take the span of their first kid. */
struct kt_node *kt_node_operation(struct kt_compiler *cc, enum kt_op op, struct kt_node *a,
				  struct kt_node *b);
struct kt_node *kt_node_if(struct kt_compiler *cc, struct kt_node *condition, struct kt_node *then);
/* Appends @kid, and returns @node. */
struct kt_node *kt_node_add(struct kt_compiler *cc, struct kt_node *node, struct kt_node *kid);
/* A deep copy that shares variables and functions. NULL for NULL. */
struct kt_node *kt_node_clone(struct kt_compiler *cc, const struct kt_node *node);
/* A copy with its own body and locals, to be specialised for one caller. */
struct kt_function *kt_function_clone(struct kt_compiler *cc, const struct kt_function *function);
struct kt_var *kt_local_new(struct kt_compiler *cc, kt_vars *locals, const char *name,
			    struct kt_span span);
/* Lists @var in cc->globals, once. */
void kt_global_use(struct kt_compiler *cc, struct kt_var *var);

/* Spans and types do not count, and locals compare by name. */
bool kt_node_equal(const struct kt_node *a, const struct kt_node *b);
/* Whether running it may do more than give a value or raise an error. */
bool kt_node_has_effects(const struct kt_node *node);

#define KT_WALK_SKIP 1
/*
 * Visits @node, then its kids, leaving out NULLs and not entering called functions. @visit may
 * overwrite *node. It returns 0, KT_WALK_SKIP to leave out the kids, or a negative value, which
 * ends the walk and is returned.
 */
int kt_node_walk(struct kt_node *node, int (*visit)(struct kt_node *node, void *ctx), void *ctx);

/* The functions that running @node may enter, at any depth, once each. */
kt_functions kt_node_callees(struct kt_compiler *cc, struct kt_node *node);
/* kt_node_walk() over @node, and then over the body of each of those. */
int kt_node_walk_calls(struct kt_compiler *cc, struct kt_node *node,
		       int (*visit)(struct kt_node *node, void *ctx), void *ctx);

/* The source of a span, and a probe point as one would write it; both in the arena. */
const char *kt_span_text(struct kt_compiler *cc, struct kt_span span);
const char *kt_point_text(struct kt_compiler *cc, const struct kt_point *point);

static inline struct kt_node *kt_kid(const struct kt_node *node, size_t i)
{
	return i < node->kids.len ? node->kids.items[i] : NULL;
}

/* Whether it changes its first kid. */
static inline bool kt_node_writes(const struct kt_node *node)
{
	return node->kind == KT_N_ASSIGN || node->kind == KT_N_INCREMENT ||
	       node->kind == KT_N_DELETE;
}

static inline bool kt_node_is_local(const struct kt_node *node)
{
	return node && node->kind == KT_N_VAR && node->var && !node->var->global;
}

#endif
