/* Any bytes as ftrace text, through the exports and one of the views. */
#include "trace/text/text.h"
#include "report/export/export.h"
#include "report/views/analysis.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct kt_buf out KT_AUTO_BUF = { 0 };
	struct kt_doc doc KT_AUTO_DOC = { 0 };
	const struct kt_record *rec;
	struct kt_export *export;
	struct kt_source *source;
	size_t nr_views = 1;

	if (kt_export_new(size % 2 ? "csv" : "perfetto", &export, NULL) ||
	    kt_text_open_memory("input", data, size, NULL, &source, NULL))
		abort();
	while (kt_source_next(source, &rec, NULL) > 0)
		kt_export_add(export, rec, &out);
	kt_export_finish(export, &out);
	kt_export_free(export);
	kt_source_close(source);

	while (kt_views[nr_views])
		nr_views++;
	if (kt_text_open_memory("input", data, size, NULL, &source, NULL))
		abort();
	kt_analyse(kt_views[size % nr_views], &(struct kt_analysis_options){ 0 }, source, NULL,
		   &doc, NULL);
	kt_doc_render(&doc, KT_FORMAT_TEXT, NULL, &out, NULL);
	kt_source_close(source);
	return 0;
}
