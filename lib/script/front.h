/* What the passes of the front end share. Most of them give up through kt_cc_throw(). */
#ifndef KT_FRONT_H
#define KT_FRONT_H

#include "script/builtin.h"
#include "script/tool.h"

#define KT_MAX_DEPTH 1000 /* of a syntax tree */

enum kt_token_kind {
	KT_T_END,
	KT_T_NAME,
	KT_T_TARGET, /* $name, without its first $ */
	KT_T_AT,     /* @name, without its @ */
	KT_T_NUMBER,
	KT_T_STRING,
	KT_T_OPERATOR,
	KT_T_EMBEDDED, /* %{ ... %} */
	KT_T_ARGUMENT, /* the text of a $1, to be scanned if %( %) keeps it */
	KT_T_MISSING,  /* an argument that was not given: a mistake unless %( %) leaves it out */
};

struct kt_token {
	enum kt_token_kind kind;
	bool glued; /* no space comes before it */
	const char *text;
	s64 number;
	struct kt_span span;
};

typedef KT_LIST(struct kt_token) kt_tokens;
typedef KT_LIST(struct kt_point *) kt_points;

struct kt_macro {
	const struct kt_file *file;
	bool shared;   /* with other files */
	bool is_param; /* from the header. Before a (, as in @min(x), it is not meant */
	KT_LIST(const char *) params;
	kt_tokens body;
};

struct kt_alias {
	struct kt_point *name;
	kt_points targets;
	struct kt_node *prologue, *epilogue; /* either may be NULL */
};

/* A declaration in an embedded library, which is parsed when it is first needed. */
struct kt_item {
	struct kt_span span;
	bool parsed;
};

struct kt_library {
	struct kt_file file;
	bool used;
	KT_LIST(struct kt_item *) probe_items;
	KT_LIST(struct kt_script_probe *) probes; /* they join the script if the file is used */
};

/* Everything that one name stands for. */
struct kt_name {
	KT_LIST(struct kt_item *) items;
	KT_LIST(struct kt_function *) functions;
	KT_LIST(const struct kt_builtin *) builtins;
	KT_LIST(struct kt_macro *) macros;
	kt_vars globals;
};

struct kt_alias_item {
	const char *name; /* "vfs.read" */
	struct kt_item *item;
};

struct kt_names {
	struct kt_map table;   /* struct kt_name */
	struct kt_map warned;  /* the messages given so far */
	struct kt_map scratch; /* for one pass at a time */
	struct kt_buf text;    /* likewise */
	KT_LIST(struct kt_library *) libraries;
	KT_LIST(struct kt_alias *) aliases;
	KT_LIST(struct kt_alias_item) alias_items;
	struct kt_file script;
	struct kt_var *argv;
	const char *kernel_config;
	const char *needs; /* from the header, if this is a shipped tool that runs live */
	u32 depth;
	bool args_used;
	bool traced;	   /* the run got as far as its events, and ended well */
	bool wants_groups; /* of regular expressions */
};

struct kt_script_signature {
	enum kt_script_type type, params[16];
	u32 required, count;
};

static inline bool kt_token_is(const struct kt_token *token, const char *text)
{
	return (token->kind == KT_T_OPERATOR || token->kind == KT_T_NAME) &&
	       token->text[0] == text[0] && kt_streq(token->text, text);
}

/* compiler.c */
void *kt_cc_put(struct kt_compiler *cc, struct kt_map *map, const void *key, size_t len);
/* Returns what @fn does, or what it throws. */
int kt_cc_try(struct kt_compiler *cc, int (*fn)(struct kt_compiler *cc, void *arg), void *arg);
/* Throws cc->err, with what is near and the place. */
_Noreturn void kt_cc_throw_near(struct kt_compiler *cc, struct kt_span span,
				const struct kt_suggest *near);
/* A sealed file that holds @text. */
struct kt_span kt_cc_snippet(struct kt_compiler *cc, const char *name, const char *text);
u32 kt_span_line(struct kt_span span);

/* lex.c, preprocess.c, condition.c and params.c */
void kt_lex(struct kt_compiler *cc, struct kt_span span, kt_tokens *out);
void kt_lex_argument(struct kt_compiler *cc, const struct kt_token *token, kt_tokens *out);
/* Expands macros and conditionals, and ends the list with KT_T_END. */
kt_tokens kt_preprocess(struct kt_compiler *cc, struct kt_span span);
/* Evaluates a condition, which ends at %?. */
bool kt_condition(struct kt_compiler *cc, const struct kt_token *tokens);
/* Defines a macro for each parameter in the script's header. */
void kt_define_params(struct kt_compiler *cc);

/* parse.c and expr.c */
void kt_parse_items(struct kt_compiler *cc, struct kt_span span);
struct kt_node *kt_parse_statements(struct kt_compiler *cc, struct kt_span span);
kt_points kt_parse_points(struct kt_compiler *cc, struct kt_span span);

/* library.c */
void kt_load_libraries(struct kt_compiler *cc);
struct kt_name *kt_name_add(struct kt_compiler *cc, const char *name);
/* With its library items parsed; NULL if it stands for nothing. */
struct kt_name *kt_name_find(struct kt_compiler *cc, const char *name);
void kt_item_parse(struct kt_compiler *cc, struct kt_item *item);
/* Adds the probes of the library that holds @span to the script, once. */
void kt_library_use(struct kt_compiler *cc, struct kt_span span);
/* The next declaration of an embedded library, from @item's end on; false after the last. */
bool kt_next_item(struct kt_span *item);

/* builtin.c */
void kt_signature_parse(const struct kt_builtin *builtin, struct kt_script_signature *signature);

/* expand.c and handlers.c */
struct kt_route {		      /* the aliases that led to a site, innermost first */
	const struct kt_alias *alias; /* NULL at the script's point, and for a bare condition */
	const struct kt_point *point; /* the one among its targets */
	const struct kt_route *outer;
};

struct kt_found {
	struct kt_site *site;
	const struct kt_route *route;
};

typedef KT_LIST(struct kt_found) kt_founds;

/* The run loop's table of providers and then the others, up to a NULL. */
const struct kt_provider *kt_provider_table(size_t index);
kt_founds kt_expand(struct kt_compiler *cc, const struct kt_script_probe *probe);
/* The site's prologue, and the aliases' bodies around @body, as one new block. */
struct kt_node *kt_join(struct kt_compiler *cc, const struct kt_found *found,
			const struct kt_node *body);
void kt_build_handlers(struct kt_compiler *cc);
/* Lists in cc->functions those that the handlers reach. */
void kt_find_functions(struct kt_compiler *cc);

/* Whether events fire it, rather than the run loop. */
bool kt_handler_traces(const struct kt_handler *handler);

/* resolve.c, fold.c, types.c and usage.c */
/* Folds, resolves and prunes a handler's or a function's body. @title is for its shorthands. */
void kt_prepare(struct kt_compiler *cc, struct kt_node *body, kt_vars *locals, u32 nr_params,
		const struct kt_site *site, const char *title);
bool kt_is_defined(struct kt_compiler *cc, const struct kt_site *site, const struct kt_node *expr);
struct kt_var *kt_find_global(struct kt_compiler *cc, const char *name, const struct kt_file *from);
void kt_prune(struct kt_compiler *cc, struct kt_node *body, kt_vars *locals, u32 nr_params);
/* Whether kid @i of @node is run for its effects alone. */
bool kt_is_statement(const struct kt_node *node, size_t i);
/* For kt_node_walk(): refuses `2 + "s"` even where pruning is about to drop it. */
int kt_check_operands(struct kt_node *node, void *cc);
void kt_infer_types(struct kt_compiler *cc);
void kt_note_usage(struct kt_compiler *cc);

/* False for a division by zero. */
static inline bool kt_arithmetic(enum kt_op op, s64 a, s64 b, s64 *result)
{
	switch (op) {
	case KT_OP_ADD:
		return *result = (s64)((u64)a + (u64)b), true;
	case KT_OP_SUB:
		return *result = (s64)((u64)a - (u64)b), true;
	case KT_OP_MUL:
		return *result = (s64)((u64)a * (u64)b), true;
	case KT_OP_DIV:
		return b && (*result = b == -1 ? (s64)(0 - (u64)a) : a / b, true);
	case KT_OP_MOD:
		return b && (*result = b == -1 ? 0 : a % b, true);
	case KT_OP_SHL:
		return *result = (s64)((u64)a << (b & 63)), true;
	case KT_OP_SHR:
		return *result = a >> (b & 63), true;
	case KT_OP_SHR_UNSIGNED:
		return *result = (s64)((u64)a >> (b & 63)), true;
	case KT_OP_BIT_AND:
		return *result = a & b, true;
	case KT_OP_BIT_OR:
		return *result = a | b, true;
	case KT_OP_BIT_XOR:
		return *result = a ^ b, true;
	case KT_OP_EQ:
		return *result = a == b, true;
	case KT_OP_NE:
		return *result = a != b, true;
	case KT_OP_LT:
		return *result = a < b, true;
	case KT_OP_LE:
		return *result = a <= b, true;
	case KT_OP_GT:
		return *result = a > b, true;
	case KT_OP_GE:
		return *result = a >= b, true;
	default:
		return false;
	}
}

static inline bool kt_is_comparison(int op)
{
	return op >= KT_OP_EQ && op <= KT_OP_GE;
}

static inline bool kt_is_histogram(const struct kt_node *node)
{
	return node->kind == KT_N_EXTRACT && node->op >= KT_X_HIST_LOG;
}

/* The kids of KT_N_FOREACH. */
enum {
	KT_EACH_SOURCE,
	KT_EACH_KEYS,
	KT_EACH_VALUE,
	KT_EACH_LIMIT,
	KT_EACH_BODY
};

#endif
