/* An answer as one HTML page, with its timelines in colour. It has no script. */
#include "base/units.h"
#include "report/doc/html.h"
#include "report/why/span/span.h"

#define TIMELINES 20

static size_t kind_of_letter(char letter)
{
	size_t kind = 0;

	while (kind < KT_CAUSE_UNKNOWN && kt_cause_kinds[kind].letter != letter)
		kind++;
	return kind;
}

static void put_strip(const struct kt_span_class *span, u64 longest, struct kt_buf *out)
{
	kt_buf_printf(out, "<tr><td class=n>%s</td><td class=n>%s</td>",
		      kt_time_text(span->start).s, kt_time_text(span->sum).s);
	kt_html_text(out, "<td>", span->comm, "</td>");
	kt_buf_printf(out, "<td class=wide><div class=strip style='width:%.1f%%'>",
		      100 * (double)span->sum / (double)kt_max(longest, 1));
	for (const char *cell = span->strip; *cell;) {
		size_t run = strspn(cell, (char[]){ *cell, '\0' });
		const char *name = kt_cause_kinds[kind_of_letter(*cell)].name;

		kt_buf_printf(out, "<i class=%s style='flex:%zu' title=%s></i>", name, run, name);
		cell += run;
	}
	kt_buf_puts(out, "</div></td>\n");
}

static void put_timelines(const struct kt_verdict *verdict, struct kt_buf *out)
{
	struct kt_span_class *const *spans = verdict->tally->kept.items;

	kt_buf_puts(out, "<section><h2>Timelines of the slowest spans</h2><p class=legend>");
	for (size_t i = 0; i < KT_NR_CAUSE_KINDS; i++)
		kt_buf_printf(out, "<i class=%s></i>%s ", kt_cause_kinds[i].name,
			      kt_cause_kinds[i].name);
	kt_buf_puts(
		out,
		"</p><table><tr><th class=n>AT</th><th class=n>TIME</th><th>TASK</th><th></th>\n");
	for (size_t i = 0; i < kt_min(verdict->nr_kept, TIMELINES); i++)
		put_strip(spans[i], spans[0]->sum, out);
	kt_buf_puts(out, "</table></section>\n");
}

void kt_span_page(const struct kt_verdict *verdict, const struct kt_doc *doc, struct kt_buf *out)
{
	kt_html_begin(out, "Slow spans of ", verdict->tally->probes, "lib/report/web/why-span.css");
	kt_html_text(out, "<p class=answer>", doc->answer ?: "", "</p>\n");
	if (doc->doubts)
		kt_vec_for_each(&doc->doubts->list, doubt)
			kt_html_text(out, "<p class=note>", doubt->message, "</p>\n");
	kt_vec_for_each(&doc->tables, table) {
		if (kt_streq((*table)->key, "worst"))
			put_timelines(verdict, out);
		kt_html_table(out, *table);
	}
	kt_vec_for_each(&doc->notes, note)
		kt_html_text(out, "<p>", *note, "</p>\n");
	kt_buf_puts(out, "</html>\n");
	out->failed |= doc->failed;
}
