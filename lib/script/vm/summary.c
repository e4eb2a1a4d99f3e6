/* What is printed when a script ends: as text, as JSON, or for Prometheus. */
#include <ctype.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/map.h"
#include "script/vm/code.h"

/* What a global and its keys are called for Prometheus, which rejects a name that comes twice. */
struct metric {
	struct kt_buf name, labels[KT_MAX_KEYS];
	struct kt_map taken; /* by the globals before it */
	u32 shorthands;
};

struct listing {
	const struct kt_array *array;
	const struct kt_var *var;
	const kt_picks *picks;
	struct kt_buf *out;
	struct metric *metric;
	const struct kt_doubts *doubts;
	const struct kt_script_io *io;
};

static const char *const extractor_names[] = { "count", "sum", "min", "max", "avg", "variance" };

static bool has(const struct listing *l, enum kt_extractor extractor)
{
	return l->var->extractors & 1U << extractor;
}

static struct kt_val value_of(const struct listing *l, const struct kt_element *element)
{
	return l->var->type == KT_STRING ? kt_element_value(l->array, element) :
					   (struct kt_val){ element->number };
}

static void put_plain(struct kt_buf *out, struct kt_val value, const char *quote)
{
	if (value.s)
		kt_buf_printf(out, "%s%s%s", quote, value.s, quote);
	else
		kt_buf_s64(out, value.n);
}

static void text_unread(const struct listing *l, const struct kt_element *element)
{
	static const enum kt_extractor shown[] = { KT_X_COUNT, KT_X_MIN, KT_X_MAX, KT_X_SUM,
						   KT_X_AVG };

	kt_buf_puts(l->out, l->var->name);
	for (int i = 0; i < l->var->nr_keys; i++) {
		kt_buf_putc(l->out, i ? ',' : '[');
		put_plain(l->out, kt_element_key(l->array, element, i), "\"");
	}
	if (l->var->nr_keys)
		kt_buf_putc(l->out, ']');
	if (l->var->type != KT_STATS) {
		kt_buf_putc(l->out, '=');
		put_plain(l->out, value_of(l, element), "\"");
	} else if (!element->stats->count) {
		kt_buf_puts(l->out, " @count=0x0");
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
			kt_buf_printf(l->out, " @%s=%" PRId64, extractor_names[shown[i]],
				      kt_stats_extract(element->stats, shown[i]));
	}
	kt_buf_putc(l->out, '\n');
}

static void text_histogram(const struct listing *l, const struct kt_element *element)
{
	for (int i = 0; i < l->var->nr_keys; i++) {
		kt_buf_printf(l->out, "%s%s=", i ? " " : "", l->var->key_names[i]);
		put_plain(l->out, kt_element_key(l->array, element, i), "");
	}
	if (l->var->nr_keys)
		kt_buf_putc(l->out, '\n');
	kt_stats_draw(element->stats, l->var, l->out);
}

/* The value of column @column, where the last column is the element's own. */
static struct kt_val cell(const struct listing *l, const struct kt_element *element, int column)
{
	return column < l->var->nr_keys ? kt_element_key(l->array, element, column) :
					  value_of(l, element);
}

static int cell_width(struct kt_val value)
{
	int width = value.n <= 0;

	if (value.s)
		return (int)value.n;
	for (; value.n; value.n /= 10)
		width++;
	return width;
}

static void text_table(const struct listing *l)
{
	int last = l->var->nr_keys, widths[KT_MAX_KEYS + 1];

	for (int i = 0; i <= last; i++) {
		const char *name = i < last ? l->var->key_names[i] : l->var->value_name;

		widths[i] = (int)strlen(name);
		kt_vec_for_each(l->picks, pick)
			widths[i] = kt_max(widths[i], cell_width(cell(l, pick->element, i)));
		kt_buf_printf(l->out, "  %*s",
			      i < last && l->var->key_types[i] == KT_STRING ? -widths[i] :
									      widths[i],
			      name);
	}
	kt_buf_putc(l->out, '\n');
	kt_vec_for_each(l->picks, pick) {
		for (int i = 0; i <= last; i++) {
			struct kt_val value = cell(l, pick->element, i);

			if (value.s)
				kt_buf_printf(l->out, "  %-*s", widths[i], value.s);
			else
				kt_buf_printf(l->out, "  %*" PRId64, widths[i], value.n);
		}
		kt_buf_putc(l->out, '\n');
	}
}

static void text_shorthand(const struct listing *l)
{
	const struct kt_element *first = l->picks->len ? l->picks->items[0].element : NULL;
	const struct kt_var *var = l->var;
	bool histogram = var->shorthand == KT_SHORT_HIST;

	kt_buf_printf(l->out, "%s:", var->title);
	if (var->shorthand != KT_SHORT_COUNT && (histogram || !var->nr_keys || !first))
		kt_buf_printf(l->out, " %s", var->value_name);
	if (histogram && (!first || !first->stats->count)) {
		kt_buf_puts(l->out, " has no samples\n");
	} else if (histogram) {
		kt_buf_putc(l->out, '\n');
		kt_vec_for_each(l->picks, pick)
			text_histogram(l, pick->element);
	} else if (!var->nr_keys || !first) {
		kt_buf_printf(l->out, " %" PRId64 "\n", first ? first->number : 0);
	} else {
		kt_buf_putc(l->out, '\n');
		text_table(l);
	}
}

static void text_global(const struct listing *l)
{
	if (l->var->shorthand) {
		text_shorthand(l);
		return;
	}
	kt_vec_for_each(l->picks, pick)
		text_unread(l, pick->element);
}

static void json_value(struct kt_buf *out, const char *key, struct kt_val value)
{
	if (value.s)
		kt_json_string(out, key, value.s);
	else
		kt_json_s64(out, key, value.n);
}

static void json_stats(const struct listing *l, const struct kt_stats *stats)
{
	s64 low, high;

	for (enum kt_extractor x = KT_X_COUNT; x < KT_X_HIST_LOG; x++)
		if (has(l, x) && (stats->count || x <= KT_X_SUM))
			kt_json_s64(l->out, extractor_names[x], kt_stats_extract(stats, x));
	if (!kt_stats_buckets(l->var))
		return;
	kt_json_open(l->out, "buckets", '[');
	for (u32 i = 0; i < kt_stats_buckets(l->var); i++) {
		if (!stats->buckets[i])
			continue;
		kt_stats_range(l->var, i, &low, &high);
		kt_json_open(l->out, NULL, '{');
		kt_json_s64(l->out, "low", low);
		kt_json_s64(l->out, "high", high);
		kt_json_u64(l->out, "count", stats->buckets[i]);
		kt_json_close(l->out, '}');
	}
	kt_json_close(l->out, ']');
}

static void json_row(const struct listing *l, const struct kt_element *element)
{
	kt_json_open(l->out, NULL, '{');
	kt_json_open(l->out, "key", '[');
	for (int i = 0; i < l->var->nr_keys; i++)
		json_value(l->out, NULL, kt_element_key(l->array, element, i));
	kt_json_close(l->out, ']');
	if (l->var->type == KT_STATS)
		json_stats(l, element->stats);
	else
		json_value(l->out, "value", value_of(l, element));
	kt_json_close(l->out, '}');
}

static void json_global(const struct listing *l)
{
	const struct kt_var *var = l->var;

	kt_json_begin(l->out);
	kt_json_string(l->out, "name", var->shorthand ? var->value_name : var->name);
	if (var->shorthand)
		kt_json_string(l->out, "probe", var->title);
	kt_json_open(l->out, "keys", '[');
	for (int i = 0; i < var->nr_keys; i++) {
		if (var->key_names[i])
			kt_json_string(l->out, NULL, var->key_names[i]);
		else
			kt_json_printf(l->out, NULL, "\"key%d\"", i + 1);
	}
	kt_json_close(l->out, ']');
	kt_json_open(l->out, "rows", '[');
	kt_vec_for_each(l->picks, pick)
		json_row(l, pick->element);
	kt_json_close(l->out, ']');
	if (l->doubts && !kt_is_exact(l->doubts))
		kt_doubts_json(l->doubts, l->out);
	kt_json_end(l->out);
}

static void give_row(const struct listing *l, const char *suffix,
		     const struct kt_script_cell *cells, size_t count)
{
	KT_AUTO_BUF struct kt_buf table = { 0 };
	const struct kt_var *var = l->var;

	kt_buf_puts(&table, var->name);
	if (var->shorthand)
		kt_buf_u64(&table, l->metric->shorthands);
	kt_buf_puts(&table, suffix);
	l->out->failed |= l->io->take_row(l->io->ctx, kt_buf_str(&table),
					  var->shorthand ? var->title : var->name, cells, count) ||
			  table.failed;
}

static void give_stats(const struct listing *l, const struct kt_stats *stats,
		       struct kt_script_cell *cells, size_t nr_keys)
{
	size_t count = nr_keys;

	for (enum kt_extractor x = KT_X_COUNT; stats->count && x < KT_X_HIST_LOG; x++)
		if (has(l, x))
			cells[count++] = (struct kt_script_cell){ extractor_names[x], NULL,
								  kt_stats_extract(stats, x) };
	give_row(l, "", cells, count);
	cells[nr_keys] = (struct kt_script_cell){ "low", .is_key = true };
	cells[nr_keys + 1] = (struct kt_script_cell){ "high", .is_key = true };
	for (u32 i = 0; i < kt_stats_buckets(l->var); i++) {
		if (!stats->buckets[i])
			continue;
		kt_stats_range(l->var, i, &cells[nr_keys].number, &cells[nr_keys + 1].number);
		cells[nr_keys + 2] =
			(struct kt_script_cell){ "count", NULL, (s64)stats->buckets[i] };
		give_row(l, "_buckets", cells, nr_keys + 3);
	}
}

static void give_global(const struct listing *l)
{
	struct kt_script_cell cells[KT_MAX_KEYS + ARRAY_SIZE(extractor_names)];
	const struct kt_var *var = l->var;
	char unnamed[KT_MAX_KEYS][16];

	l->metric->shorthands += !!var->shorthand;
	kt_vec_for_each(l->picks, pick) {
		for (int i = 0; i <= var->nr_keys - (var->type == KT_STATS); i++) {
			struct kt_val value = cell(l, pick->element, i);

			cells[i] =
				(struct kt_script_cell){ NULL, value.s, value.n, i < var->nr_keys };
			if (!cells[i].is_key) {
				cells[i].name = var->shorthand ? var->value_name : "value";
				cells[i].is_local = value.s || !(var->shorthand || var->by_key);
				continue;
			}
			snprintf(unnamed[i], sizeof(unnamed[i]), "key%d", i + 1);
			cells[i].name = var->key_names[i] ?: unnamed[i];
			cells[i].is_local = !value.s && !var->shorthand;
		}
		if (var->type == KT_STATS)
			give_stats(l, pick->element->stats, cells, (size_t)var->nr_keys);
		else
			give_row(l, "", cells, (size_t)var->nr_keys + 1);
	}
}

/* Keeps the words of @text, with _ between them. */
static void metric_word(struct kt_buf *out, const char *text)
{
	bool started = false, gap = false;

	for (; *text; text++) {
		bool keep = isalnum((u8)*text) || (started && *text == '_');

		if (keep && started && gap)
			kt_buf_putc(out, '_');
		if (keep)
			kt_buf_putc(out, *text);
		started |= keep;
		gap = !keep;
	}
}

/* Adds _ to @name until it is free in @taken with each of the @count @suffixes, and takes those. */
static void claim(struct kt_map *taken, struct kt_buf *name, const char *const *suffixes,
		  size_t count)
{
	for (size_t i = 0; i < count && !name->failed;) {
		size_t len = name->len;
		bool used;

		kt_buf_puts(name, suffixes[i]);
		used = kt_map_get(taken, name->data, name->len);
		name->len = len;
		if (used)
			kt_buf_putc(name, '_');
		i = used ? 0 : i + 1;
	}
	for (size_t i = 0, len = name->len; i < count && !name->failed; i++) {
		kt_buf_puts(name, suffixes[i]);
		name->failed |= !kt_map_put(taken, name->data, name->len);
		name->len = len;
	}
}

static void name_metric(const struct listing *l)
{
	static const char *const suffixes[] = { "", "_sum", "_count", "_bucket" };
	static const char *const reserved[] = { "probe", "le", "value", "quantile" };
	KT_AUTO_MAP struct kt_map labels = KT_MAP(char);
	struct metric *metric = l->metric;

	metric->name.len = 0;
	kt_buf_puts(&metric->name, "ktrace_");
	metric_word(&metric->name, l->var->name);
	/* Shorthands have no names of their own, so each takes its number too. */
	if (l->var->shorthand)
		kt_buf_printf(&metric->name, "%u", ++metric->shorthands);
	claim(&metric->taken, &metric->name, suffixes,
	      l->var->type == KT_STATS ? ARRAY_SIZE(suffixes) : 1);
	l->out->failed |= metric->name.failed;
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		l->out->failed |= !kt_map_put_str(&labels, reserved[i]);
	for (int i = 0; i < l->var->nr_keys; i++) {
		const char *key = l->var->key_names[i];
		struct kt_buf *label = &metric->labels[i];

		label->len = 0;
		if (key && isalpha((u8)key[*key == '$']))
			metric_word(label, key);
		else
			kt_buf_printf(label, "key%d", i + 1);
		claim(&labels, label, suffixes, 1);
		l->out->failed |= label->failed;
	}
}

static void metric_fini(struct metric *metric)
{
	kt_buf_fini(&metric->name);
	for (size_t i = 0; i < ARRAY_SIZE(metric->labels); i++)
		kt_buf_fini(&metric->labels[i]);
	kt_map_fini(&metric->taken);
}

static void metric_name(const struct listing *l, const char *suffix)
{
	kt_buf_add(l->out, l->metric->name.data, l->metric->name.len);
	kt_buf_puts(l->out, suffix);
}

static void label_value(struct kt_buf *out, struct kt_val value)
{
	kt_buf_puts(out, "=\"");
	if (!value.s)
		kt_buf_s64(out, value.n);
	for (const char *c = value.s; c && *c;) {
		u32 code;
		size_t len = kt_utf8_decode(c, strnlen(c, 4), &code);

		if (!len)
			kt_buf_printf(out, "\\\\x%02x", (u8)*c);
		else if (strchr("\\\"\n", *c))
			kt_buf_printf(out, "\\%c", *c == '\n' ? 'n' : *c);
		else
			kt_buf_add(out, c, len);
		c += kt_max(len, 1);
	}
	kt_buf_puts(out, "\",");
}

static void sample(const struct listing *l, const struct kt_element *element, const char *suffix,
		   const char *label, struct kt_val label_text, s64 value)
{
	struct kt_buf *out = l->out;

	metric_name(l, suffix);
	kt_buf_putc(out, '{');
	if (l->var->shorthand) {
		kt_buf_puts(out, "probe");
		label_value(out, (struct kt_val){ .s = l->var->title });
	}
	for (int i = 0; i < l->var->nr_keys; i++) {
		kt_buf_add(out, l->metric->labels[i].data, l->metric->labels[i].len);
		label_value(out, kt_element_key(l->array, element, i));
	}
	if (label) {
		kt_buf_puts(out, label);
		label_value(out, label_text);
	}
	if (!out->failed)
		kt_buf_puts(out, out->data[--out->len] == ',' ? "}" : "");
	kt_buf_printf(out, " %" PRId64 "\n", value);
}

/* From @first up to @end. */
struct bucket_range {
	u32 first, end;
};

/* Queries add up the series of a histogram by their bounds, so all must have the same ones. */
static struct bucket_range buckets_in_use(const struct listing *l)
{
	u32 count = kt_stats_buckets(l->var);
	struct bucket_range used = { count, 0 };

	kt_vec_for_each(l->picks, pick) {
		for (u32 i = 0; i < count; i++)
			if (pick->element->stats->buckets[i])
				used = (struct bucket_range){ kt_min(used.first, i),
							      kt_max(used.end, i + 1) };
	}
	return used;
}

static void prometheus_stats(const struct listing *l, const struct kt_element *element,
			     struct bucket_range used)
{
	const struct kt_stats *stats = element->stats;
	s64 low, high, total = 0;

	for (u32 i = used.first; i < used.end; i++) {
		kt_stats_range(l->var, i, &low, &high);
		total += (s64)stats->buckets[i];
		if (high != INT64_MAX)
			sample(l, element, "_bucket", "le", (struct kt_val){ high }, total);
	}
	if (kt_stats_buckets(l->var))
		sample(l, element, "_bucket", "le", (struct kt_val){ .s = "+Inf" }, total);
	sample(l, element, "_sum", NULL, (struct kt_val){ 0 }, stats->sum);
	sample(l, element, "_count", NULL, (struct kt_val){ 0 }, (s64)stats->count);
}

static void prometheus_global(const struct listing *l)
{
	bool stats = l->var->type == KT_STATS, text = l->var->type == KT_STRING;
	struct bucket_range used = stats ? buckets_in_use(l) : (struct bucket_range){ 0 };

	name_metric(l);
	kt_buf_puts(l->out, "# HELP ");
	metric_name(l, l->var->shorthand ? " A probe's " : " The script's global ");
	metric_word(l->out, l->var->shorthand ? l->var->value_name : l->var->name);
	kt_buf_puts(l->out, ".\n");
	kt_buf_puts(l->out, "# TYPE ");
	metric_name(l, !stats			? " gauge\n" :
		       kt_stats_buckets(l->var) ? " histogram\n" :
						  " summary\n");
	kt_vec_for_each(l->picks, pick) {
		struct kt_val value = value_of(l, pick->element);

		if (stats)
			prometheus_stats(l, pick->element, used);
		else
			sample(l, pick->element, "", text ? "value" : NULL, value,
			       text ? 1 : value.n);
	}
}

int kt_summarize(struct kt_vm *vm, struct kt_buf *out)
{
	static void (*const writers[])(const struct listing *l) = {
		[KT_SCRIPT_TEXT] = text_global,
		[KT_SCRIPT_JSON] = json_global,
		[KT_SCRIPT_PROMETHEUS] = prometheus_global,
	};
	static const struct kt_selection largest_first = { .sort = -1, .limit = INT64_MAX };
	KT_CLEANUP(metric_fini) struct metric metric = { .taken = KT_MAP(char) };

	kt_vec_for_each(&vm->cc->globals, it) {
		struct kt_var *var = *it;
		struct kt_array *array = &vm->arrays[var->index];

		if (!var->reported)
			continue;
		vm->picks.len = 0;
		if (kt_array_select(array, &largest_first, &vm->picks))
			return kt_nomem(vm->cc->err);
		(vm->io->take_row ? give_global : writers[vm->cc->options.format])(
			&(struct listing){ array, var, &vm->picks, out, &metric, vm->cc->log.doubts,
					   vm->io });
	}
	return 0;
}
