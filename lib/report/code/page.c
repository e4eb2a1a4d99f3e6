#include "report/code/page.h"

#include "base/json.h"
#include "report/code/annotate.h"

#define MAX_FUNCTIONS 100
#define MAX_BYTES (4 << 20)
#define LEAST_SHARE 500 /* one part in this many */

struct function {
	const struct kt_frame *frame;
	u64 self, calls;
};

struct ranking {
	KT_VEC(struct function) functions;
	struct kt_map known;
};

/* A spot counts for each function that is inlined there too. Names are interned. */
static int weigh_spot(struct ranking *ranking, const struct kt_code_spot *spot)
{
	for (u32 i = 0; i < spot->symbol.nr_frames; i++) {
		const struct kt_frame *frame = &spot->symbol.frames[i];
		const void *key[] = { frame->function, frame->module };
		size_t *known = kt_map_put(&ranking->known, key, sizeof(key));

		if (!known ||
		    (!*known && kt_vec_push(&ranking->functions, (struct function){ frame })))
			return -ENOMEM;
		*known = *known ?: ranking->functions.len;
		ranking->functions.items[*known - 1].self += spot->self;
		ranking->functions.items[*known - 1].calls += spot->calls;
	}
	return 0;
}

/* A function's own code is what people come for; its calls show in the graph already. */
static u64 interest(const struct function *function)
{
	return function->self + function->calls / 20;
}

static int by_interest(const void *a, const void *b)
{
	return kt_cmp(interest(b), interest(a));
}

static void put_function(struct kt_annotator *annotator, const struct kt_code_samples *samples,
			 const struct kt_frame *frame, struct kt_buf *out)
{
	struct kt_annotate_options options = { frame->function, frame->module, true,
					       KT_ANNOTATE_MIN_PERCENT };
	KT_AUTO_DOC struct kt_doc doc = { 0 };
	KT_AUTO_BUF struct kt_buf text = { 0 };

	out->failed |= kt_annotate(annotator, samples, &options, &doc, NULL) ||
		       kt_doc_render(&doc, KT_FORMAT_TEXT, NULL, &text, NULL);
	kt_json_open(out, NULL, '[');
	kt_json_string(out, NULL, frame->function);
	kt_json_string(out, NULL, frame->module);
	kt_json_string(out, NULL, kt_buf_str(&text));
	kt_json_close(out, ']');
}

void kt_code_page_data(const struct kt_code_samples *samples, struct kt_buf *out)
{
	KT_AUTO_ANNOTATOR struct kt_annotator annotator = { 0 };
	struct ranking ranking = { .known = KT_MAP(size_t) };
	size_t start = out->len, count = 0;

	if (samples)
		kt_map_for_each(&samples->spots, struct kt_code_spot, spot)
			out->failed |= weigh_spot(&ranking, spot);
	kt_vec_sort(&ranking.functions, by_interest);
	kt_buf_putc(out, '[');
	kt_vec_for_each(&ranking.functions, it)
		if (samples && *it->frame->module &&
		    it->self + it->calls >= samples->total / LEAST_SHARE &&
		    count++ < MAX_FUNCTIONS && out->len - start < MAX_BYTES)
			put_function(&annotator, samples, it->frame, out);
	kt_json_close(out, ']');
	kt_vec_fini(&ranking.functions);
	kt_map_fini(&ranking.known);
}
