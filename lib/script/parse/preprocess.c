/* Macros, and then %( %) conditionals. */
#include "script/front.h"

#define MAX_NESTING 64
#define MAX_STEPS 5000000

struct range {
	const struct kt_token *at, *end;
};

/* The macro whose body is being expanded. */
struct frame {
	const struct kt_macro *macro;
	const kt_tokens *args;
	struct kt_span call;
	bool foreign; /* it comes from another file, so mistakes are shown at the call */
};

struct expander {
	struct kt_compiler *cc;
	u32 depth;
	u64 steps;
};

static void expand(struct expander *x, struct range in, const struct frame *frame, kt_tokens *out);

static bool accept(struct range *in, const char *text)
{
	bool found = in->at < in->end && kt_token_is(in->at, text);

	in->at += found;
	return found;
}

static const char *take_name(struct kt_compiler *cc, struct range *in)
{
	if (in->at == in->end || in->at->kind != KT_T_NAME)
		kt_cc_fail(cc, in->at[-1].span,
			   "expected a name, as in @define name(a, b) %%( ... %%)");
	return in->at++->text;
}

/* Moves to the first %: or %) that belongs to the %( at @opener. */
static struct range take_branch(struct kt_compiler *cc, struct range *in,
				const struct kt_token *opener)
{
	struct range branch = { in->at };

	for (u32 depth = 0;; in->at++) {
		if (in->at == in->end)
			kt_cc_fail(cc, opener->span, "this %%( has no closing %%)");
		if (!depth && (kt_token_is(in->at, "%)") || kt_token_is(in->at, "%:")))
			break;
		depth += kt_token_is(in->at, "%(") - kt_token_is(in->at, "%)");
	}
	branch.end = in->at;
	return branch;
}

static void define(struct kt_compiler *cc, struct range *in)
{
	struct kt_macro *macro = kt_cc_new(cc, struct kt_macro);
	struct kt_span span = in->at[-1].span;
	const char *text = take_name(cc, in);
	struct kt_name *name = kt_name_add(cc, text);
	struct range body;

	macro->file = span.file;
	macro->shared = span.file->sealed || kt_ends_with(span.file->name, ".stpm");
	kt_vec_for_each(&name->macros, other)
		if ((*other)->file == span.file)
			kt_cc_fail(cc, in->at[-1].span, "@%s is already defined", text);
	if (accept(in, "(") && !accept(in, ")")) {
		do
			kt_list_push(cc, &macro->params, take_name(cc, in));
		while (accept(in, ",") && macro->params.len < 64);
		if (!accept(in, ")"))
			kt_cc_fail(cc, in->at[-1].span,
				   "expected ')' after the macro's parameters");
	}
	if (!accept(in, "%("))
		kt_cc_fail(cc, in->at[-1].span, "expected the body of @%s, in %%( and %%)", text);
	body = take_branch(cc, in, in->at - 1);
	if (!accept(in, "%)"))
		kt_cc_fail(cc, in->at->span, "this %%: belongs to no condition");
	macro->body.items = (struct kt_token *)body.at;
	macro->body.len = macro->body.cap = body.end - body.at;
	kt_list_push(cc, &name->macros, macro);
}

static const struct kt_macro *find_macro(struct kt_compiler *cc, const struct kt_token *token)
{
	const struct kt_name *name = kt_map_get_str(&cc->names->table, token->text);
	const struct kt_macro *shared = NULL;

	if (!name)
		return NULL;
	kt_vec_for_each(&name->items, item)
		if ((*item)->span.file->text[(*item)->span.offset] == '@')
			kt_item_parse(cc, *item);
	kt_vec_for_each(&name->macros, macro) {
		if ((*macro)->file == token->span.file)
			return *macro;
		if ((*macro)->shared && (!shared || shared->file->sealed))
			shared = *macro;
	}
	return shared;
}

static struct range take_argument(struct kt_compiler *cc, struct range *in, struct kt_span call)
{
	struct range arg = { in->at };

	for (int depth = 0;; in->at++) {
		if (in->at == in->end)
			kt_cc_fail(cc, call, "the arguments of this macro have no closing ')'");
		if (depth <= 0 && (kt_token_is(in->at, ",") || kt_token_is(in->at, ")")))
			break;
		if (in->at->kind == KT_T_OPERATOR && !in->at->text[1])
			depth +=
				!!strchr("([{", in->at->text[0]) - !!strchr(")]}", in->at->text[0]);
	}
	arg.end = in->at;
	return arg;
}

static void call(struct expander *x, const struct kt_macro *macro, struct range *in,
		 const struct frame *outer, kt_tokens *out)
{
	const struct kt_token *token = in->at - 1;
	size_t wanted = macro->params.len, given = 0, first = out->len;
	kt_tokens *args = kt_cc_alloc(x->cc, wanted * sizeof(*args));
	struct frame frame = { macro, args, outer && outer->foreign ? outer->call : token->span };

	frame.foreign = macro->file != frame.call.file || macro->is_param;
	if (wanted && accept(in, "(")) {
		do {
			struct range arg = take_argument(x->cc, in, frame.call);

			x->steps += arg.end - arg.at;
			if (given < wanted)
				expand(x, arg, outer, &args[given]);
			given++;
		} while (kt_token_is(in->at++, ","));
	} else if (in->end - in->at >= 2 && kt_token_is(in->at, "(") &&
		   kt_token_is(in->at + 1, ")")) {
		in->at += 2;
	}
	if (given != wanted)
		kt_cc_fail(x->cc, frame.call, "@%s takes %zu argument%s, not %zu", token->text,
			   wanted, wanted == 1 ? "" : "s", given);
	if (macro->body.len)
		expand(x, (struct range){ macro->body.items, macro->body.items + macro->body.len },
		       &frame, out);
	if (out->len > first)
		out->items[first].glued = token->glued;
}

static bool put_param(struct kt_compiler *cc, const struct frame *frame, const char *name,
		      kt_tokens *out)
{
	for (size_t i = 0; frame && i < frame->macro->params.len; i++) {
		if (!kt_streq(frame->macro->params.items[i], name))
			continue;
		kt_vec_for_each(&frame->args[i], token)
			kt_list_push(cc, out, *token);
		return true;
	}
	return false;
}

static void expand(struct expander *x, struct range in, const struct frame *frame, kt_tokens *out)
{
	x->depth++;
	while (in.at < in.end) {
		const struct kt_token *token = in.at++;
		bool at = token->kind == KT_T_AT;
		const struct kt_macro *macro;

		if (x->depth > MAX_NESTING || ++x->steps > MAX_STEPS)
			kt_cc_fail(x->cc, frame ? frame->call : token->span,
				   "macros expand without end here, or over %d deep", MAX_NESTING);
		if (at && put_param(x->cc, frame, token->text, out))
			continue;
		macro = at ? find_macro(x->cc, token) : NULL;
		if (macro && macro->is_param && in.at < in.end && kt_token_is(in.at, "("))
			macro = NULL;
		if (at && kt_streq(token->text, "define")) {
			define(x->cc, &in);
		} else if (macro) {
			call(x, macro, &in, frame, out);
		} else {
			kt_list_push(x->cc, out, *token);
			if (frame && frame->foreign)
				kt_vec_last(out)->span = frame->call;
		}
	}
	x->depth--;
}

static void keep(struct kt_compiler *cc, const struct kt_token *token, kt_tokens *out)
{
	size_t given = cc->options.args.len;

	if (token->kind == KT_T_MISSING)
		kt_cc_fail(cc, token->span,
			   "the script needs argument %" PRId64
			   ", but was given %zu; arguments follow the script's name",
			   token->number, given);
	if (token->kind == KT_T_ARGUMENT)
		kt_lex_argument(cc, token, out);
	else
		kt_list_push(cc, out, *token);
}

static bool take_condition(struct kt_compiler *cc, struct range *in, const struct kt_token *opener)
{
	kt_tokens condition = { 0 };

	do {
		if (in->at == in->end || kt_token_is(in->at, "%)"))
			kt_cc_fail(cc, opener->span,
				   "expected %%( CONDITION %%? THEN %%: ELSE %%)");
		keep(cc, in->at, &condition);
	} while (!kt_token_is(in->at++, "%?"));
	return kt_condition(cc, condition.items);
}

static void choose(struct kt_compiler *cc, struct range in, u32 depth, kt_tokens *out)
{
	while (in.at < in.end) {
		const struct kt_token *token = in.at++;
		struct range yes, no = { 0 };
		bool holds;

		if (!kt_token_is(token, "%(")) {
			keep(cc, token, out);
			continue;
		}
		if (depth > MAX_NESTING)
			kt_cc_fail(cc, token->span, "conditionals nest over %d deep", MAX_NESTING);
		holds = take_condition(cc, &in, token);
		yes = take_branch(cc, &in, token);
		if (accept(&in, "%:"))
			no = take_branch(cc, &in, token);
		if (!accept(&in, "%)"))
			kt_cc_fail(cc, in.at->span, "a conditional has only one %%:");
		choose(cc, holds ? yes : no, depth + 1, out);
	}
}

static struct range range_of(const kt_tokens *tokens)
{
	return (struct range){ tokens->items, tokens->len ? tokens->items + tokens->len : NULL };
}

static bool is_plain(const kt_tokens *tokens)
{
	kt_vec_for_each(tokens, token)
		if (token->kind == KT_T_AT || token->kind == KT_T_ARGUMENT ||
		    token->kind == KT_T_MISSING || kt_token_is(token, "%("))
			return false;
	return true;
}

kt_tokens kt_preprocess(struct kt_compiler *cc, struct kt_span span)
{
	kt_tokens raw = { 0 }, expanded = { 0 }, out = { 0 };
	struct kt_span end = { span.file, span.offset, 0 };

	kt_lex(cc, span, &raw);
	if (raw.len)
		end.offset = kt_vec_last(&raw)->span.offset + kt_vec_last(&raw)->span.len;
	if (is_plain(&raw)) {
		out = raw;
	} else {
		expand(&(struct expander){ cc }, range_of(&raw), NULL, &expanded);
		choose(cc, range_of(&expanded), 0, &out);
	}
	kt_list_push(cc, &out, (struct kt_token){ KT_T_END, .text = "", .span = end });
	return out;
}
