#include "report/doc/render.h"

static const struct {
	const char *name;
	void (*render)(const struct kt_doc *doc, const struct kt_style *style, struct kt_buf *out);
} formats[] = {
	[KT_FORMAT_TEXT] = { "text", kt_render_text },
	[KT_FORMAT_JSON] = { "json", kt_render_json },
	[KT_FORMAT_CSV] = { "csv", kt_render_csv },
};

int kt_format_parse(const char *name, enum kt_format *format, struct kt_err *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!name || kt_streq(name, formats[i].name)) {
			*format = (enum kt_format)i;
			return 0;
		}
	}
	return kt_mistake(err, "this result has no format '%s'; use text, json or csv", name);
}

int kt_doc_render(const struct kt_doc *doc, enum kt_format format, const struct kt_style *style,
		  struct kt_buf *out, struct kt_err *err)
{
	static const struct kt_style plain;

	if (!doc->failed)
		formats[format].render(doc, style ? style : &plain, out);
	return doc->failed || out->failed ? kt_nomem(err) : 0;
}
