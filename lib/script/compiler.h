/*
 * The state of one script's compilation, which lives as long as the script. The passes, in order:
 *
 *  1. parse	the script; library files only as their names are used
 *  2. expand	each probe point through aliases to a provider, whose resolve() adds its sites
 *  3. for each site: join the site's prologue, the aliases' and the body; resolve names; fold
 *		@defined by kt_sites_defined(), and constants; drop unread locals and dead code.
 *		Sites of one probe and provider that end with equal trees share a handler.
 *  4. kt_sites_bind()	$variables, ->, @cast and the like become typed built-in calls
 *  5. check	fold and prune again; infer types; note how each global is used
 *  6. kt_offload_plan()	takes the handlers that can run in the kernel
 *  7. kt_sites_plan()	adds the others' events to the plan, and splits off @entry
 *  8. generate bytecode for every handler that is not offloaded
 *
 * A run then calls, in this order:
 *
 *	kt_sites_open, kt_offload_open		before the capture starts
 *	begin probes
 *	kt_sites_dispatch			for each event or loss; timers fire between them
 *	kt_offload_sync				before each timer, and when the stream has ended
 *	end or error probes, the final report
 *	kt_sites_report, kt_offload_report	after the capture has finished
 *
 * Both keep their state through kt_cc_defer(). Those functions are declared in provider.h and
 * offload/offload.h.
 */
#ifndef KT_COMPILER_H
#define KT_COMPILER_H

#include <setjmp.h>

#include "base/suggest.h"
#include "script/ast.h"
#include "script/script.h"

/* A probe as the script has it. */
struct kt_script_probe {
	KT_LIST(struct kt_point *) points;
	struct kt_node *body;
	struct kt_span span;
	const char *label; /* its points, as text */
};

struct kt_deferred {
	void (*fn)(void *state);
	void *state;
};

struct kt_compiler {
	struct kt_script_options options;
	struct kt_plan *plan;	/* NULL in a replay */
	struct kt_trace *trace; /* of the recording to replay; else NULL */
	struct kt_log log;
	struct kt_err *err; /* of the call in progress */
	struct kt_arena arena;

	KT_LIST(struct kt_script_probe *) probes;
	KT_LIST(struct kt_handler *) handlers; /* in the script's order */
	kt_vars globals;		       /* the script's own in order, among the libraries' */
	kt_functions functions;		       /* those that handlers reach; set by pass 5 */
	u32 searches;			       /* for called functions, so far */

	struct kt_provider_state *sites;
	struct kt_offload *offload;

	struct kt_limits {
		u64 actions; /* loop turns and calls in one hit; ten times more in begin and end */
		u64 nesting;
		u64 string; /* bytes, with the NUL */
		u64 memory; /* bytes in arrays */
		u64 wrap;   /* entries of a % array that is declared without a size */
	} limits;

	/* Private to the front end. */
	struct kt_names *names;
	KT_LIST(struct kt_deferred) deferred;
	jmp_buf *escape;
};

/*
 * Zeroed memory for the life of the script. When there is none, or the script has taken too much,
 * these abandon the compilation by longjmp(), so they never return NULL. They are for the passes
 * and the two open functions, not for use while handlers run.
 */
void *kt_cc_alloc(struct kt_compiler *cc, size_t size);
char *kt_cc_dup(struct kt_compiler *cc, const char *text, size_t len);
char *kt_cc_printf(struct kt_compiler *cc, const char *fmt, ...) KT_PRINTF(2, 3);
void kt_cc_grow(struct kt_compiler *cc, void *items, size_t *cap, size_t size);
/* Calls @fn when the script is freed, latest first. */
void kt_cc_defer(struct kt_compiler *cc, void (*fn)(void *state), void *state);

#define kt_cc_new(cc, type) ((type *)kt_cc_alloc(cc, sizeof(type)))
#define kt_list_push(cc, list, ...)                                                           \
	do {                                                                                  \
		typeof(*(list)->items) item_ = (__VA_ARGS__);                                 \
		if ((list)->len == (list)->cap)                                               \
			kt_cc_grow(cc, &(list)->items, &(list)->cap, sizeof(*(list)->items)); \
		(list)->items[(list)->len++] = item_;                                         \
	} while (0)

/* Sets cc->err to the mistake "FILE:LINE:COLUMN: message" with a caret; returns -EINVAL. */
int kt_cc_error(struct kt_compiler *cc, struct kt_span span, const char *fmt, ...) KT_PRINTF(3, 4);
/* Gives the message that is already in cc->err its place and caret; returns @rc. */
int kt_cc_locate(struct kt_compiler *cc, struct kt_span span, int rc);
void kt_cc_warn(struct kt_compiler *cc, struct kt_span span, const char *fmt, ...) KT_PRINTF(3, 4);
void kt_span_locate(struct kt_span span, struct kt_err *err);

/* Abandon the compilation, for code that holds nothing outside the arena. */
_Noreturn void kt_cc_throw(struct kt_compiler *cc, int rc);
#define kt_cc_fail(cc, span, ...) kt_cc_throw(cc, kt_cc_error(cc, span, __VA_ARGS__))

/* Folds constants in place. With @offload it also folds reads of globals that nothing writes. */
void kt_fold(struct kt_compiler *cc, struct kt_node *node, bool offload);

#endif
