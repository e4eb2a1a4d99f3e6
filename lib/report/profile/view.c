#include "report/profile/view.h"

#include "base/suggest.h"
#include "report/code/annotate.h"

#define DEFAULT_ROWS 20
#define DEFAULT_WAITS 8

static int check_function(const struct kt_calltree *tree, const char *name, struct kt_err *err)
{
	struct kt_suggest near = { .wanted = name };

	kt_vec_for_each(&tree->functions, function) {
		if (function->kind == KT_FRAME_LABEL)
			continue;
		if (kt_streq(function->name, name))
			return 0;
		kt_suggest_offer(&near, function->name);
	}
	kt_err_set(err, true, "no stack has a function '%s'", name);
	kt_suggest_append(&near, err);
	return -EINVAL;
}

static void add_deeper_views(const struct kt_calltree *whole, const struct kt_profile_view *view,
			     struct kt_doc *doc, size_t rows)
{
	struct kt_calltree *below = NULL, *above = NULL;
	const struct kt_calltree *tree = whole;

	if (view->function)
		tree = below = kt_calltree_below(whole, view->function);
	if (view->callers)
		above = below ? kt_calltree_above(whole, view->function) :
				kt_calltree_invert(whole);
	doc->failed |= !tree || (view->callers && !above);
	if (tree && view->tree)
		kt_calltree_doc_tree(tree, doc, "tree", "Calls", view->min_percent);
	if (above)
		kt_calltree_doc_tree(above, doc, "callers", "Callers", view->min_percent);
	if (tree && view->lines)
		kt_calltree_doc_lines(tree, doc, rows);
	kt_calltree_free(below);
	kt_calltree_free(above);
}

int kt_profile_doc(const struct kt_calltree *tree, const struct kt_profile_view *view,
		   struct kt_doc *doc, struct kt_err *err)
{
	KT_AUTO_ANNOTATOR struct kt_annotator annotator = { 0 };
	bool text = view->format == KT_FORMAT_TEXT;
	bool deeper = view->tree || view->callers || view->lines || view->annotate;
	size_t rows = view->top ?: text ? DEFAULT_ROWS : 0;

	if (view->function && check_function(tree, view->function, err))
		return -EINVAL;
	if (view->annotate && check_function(tree, view->annotate, err))
		return -EINVAL;
	kt_calltree_doc_summary(tree, doc);
	if (!deeper || view->format == KT_FORMAT_JSON) {
		kt_calltree_doc_functions(tree, doc, view->by_total, rows);
		kt_calltree_doc_waits(tree, doc, view->top ?: text ? DEFAULT_WAITS : 0);
		kt_calltree_doc_threads(tree, doc, rows);
	}
	add_deeper_views(tree, view, doc, rows);
	if (!tree->nodes.items->total)
		kt_doc_note(doc, "Nothing was sampled. For a short program raise -F, and for one "
				 "that mostly waits use --wall.");
	return view->annotate ? kt_annotate(&annotator, tree->samples,
					    &(struct kt_annotate_options){
						    view->annotate, NULL, text, view->min_percent },
					    doc, err) :
				0;
}
