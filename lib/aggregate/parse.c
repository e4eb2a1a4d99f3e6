/*
 * The kernel prints string keys as they are, padded to 50 columns, so a key can hold newlines and
 * anything that looks like a table. A shorter string is therefore cut by position, never by
 * content. A longer one ends at the first text that can follow it, and the table's own count of
 * entries shows whether that was right.
 */
#include "aggregate/parse.h"

#include "base/words.h"

#define STRING_COLUMNS 50
#define HEADER "# event histogram\n#\n# trigger info: "

static bool take(const char **at, const char *word)
{
	if (!kt_starts_with(*at, word))
		return false;
	*at += strlen(word);
	return true;
}

static void skip_spaces(const char **at)
{
	*at += strspn(*at, " ");
}

/* Some kernels print a signed key with its sign, and others as the unsigned number. */
static bool take_number(const char **at, u64 *number)
{
	bool negative;

	skip_spaces(at);
	negative = take(at, "-");
	if (**at < '0' || **at > '9')
		return false;
	for (*number = 0; **at >= '0' && **at <= '9'; ++*at)
		*number = *number * 10 + (u64)(**at - '0');
	if (negative)
		*number = -*number;
	return true;
}

static bool take_label(const char **at)
{
	size_t len = kt_name_length(*at);

	*at += len;
	return len && take(at, ":");
}

static bool ends_string(const char *at, bool last)
{
	if (last)
		return take(&at, " } hitcount: ") || take(&at, "} hitcount: ");
	return take(&at, ", ") && take_label(&at);
}

static bool take_string(const char **at, bool last, struct kt_table_cell *cell)
{
	size_t len = STRING_COLUMNS;

	if (!take(at, " ") || strnlen(*at, len) < len)
		return false;
	for (; !ends_string(*at + len, last); len++)
		if (!(*at)[len] || len >= KT_TABLE_STRING_BYTES)
			return false;
	cell->text = *at;
	cell->len = len;
	*at += len;
	while (len == STRING_COLUMNS && cell->len && cell->text[cell->len - 1] == ' ')
		cell->len--;
	return true;
}

static bool take_stack(const char **at, struct kt_table_cell *cell)
{
	if (!take(at, "\n"))
		return false;
	cell->text = *at;
	while (**at == ' ') {
		*at += strcspn(*at, "\n");
		if (!take(at, "\n"))
			return false;
	}
	cell->len = (size_t)(*at - cell->text);
	return true;
}

static bool take_key(const char **at, enum kt_table_key kind, bool last, struct kt_table_cell *cell)
{
	if (!take_label(at))
		return false;
	if (kind == KT_TABLE_STRING)
		return take_string(at, last, cell);
	if (kind == KT_TABLE_STACK)
		return take_stack(at, cell);
	if (kind == KT_TABLE_LOG2 && !take(at, " ~ 2^"))
		return false;
	return take_number(at, &cell->number);
}

static bool take_entry(const char **at, const struct kt_table_layout *layout,
		       struct kt_table_entry *entry)
{
	*entry = (struct kt_table_entry){ 0 };
	for (size_t i = 0; i < layout->nr_keys; i++) {
		if (!take(at, i ? ", " : "{ ") ||
		    !take_key(at, layout->keys[i], i + 1 == layout->nr_keys, &entry->keys[i]))
			return false;
		skip_spaces(at);
	}
	if (!take(at, "} hitcount:") || !take_number(at, &entry->count))
		return false;
	for (size_t i = 0; i < layout->nr_sums; i++) {
		skip_spaces(at);
		if (!take_label(at) || !take_number(at, &entry->sums[i]))
			return false;
	}
	if (layout->has_max) {
		if (!take(at, "\n\tmax:") || !take_number(at, &entry->max))
			return false;
		*at += strcspn(*at, "\n");
	}
	return take(at, "\n");
}

static bool take_totals(const char **at, u64 nr_entries, struct kt_table_totals *totals)
{
	return take(at, "Totals:\n    Hits:") && take_number(at, &totals->hits) &&
	       take(at, "\n    Entries:") && take_number(at, &totals->entries) &&
	       totals->entries == nr_entries && take(at, "\n    Dropped:") &&
	       take_number(at, &totals->dropped) && take(at, "\n") &&
	       (!**at || take(at, "\n\n" HEADER));
}

static bool defines(const char *line, size_t len, const char *tag)
{
	const char *filter = memmem(line, len, " if ", 4);
	const char *found = memmem(line, filter ? (size_t)(filter - line) : len, tag, strlen(tag));

	return found && found > line && found[-1] == ':' && found[strlen(tag)] == '=';
}

/* Leaves *@body after the header of the table. */
static int find_table(const char *text, const char *tag, const char **body)
{
	*body = NULL;
	while ((text = strstr(text, HEADER))) {
		const char *line = text + strlen(HEADER);

		text = line + strcspn(line, "\n");
		if (!defines(line, (size_t)(text - line), tag))
			continue;
		if (*body || !take(&text, "\n#\n"))
			return -EBADMSG;
		*body = text;
	}
	return *body ? 0 : -ENOENT;
}

static int walk(const char *at, const struct kt_table_layout *layout, kt_table_entry_fn *fn,
		void *ctx, struct kt_table_totals *totals)
{
	struct kt_table_entry entry;
	u64 nr_entries = 0;

	for (at += strspn(at, "\n"); *at == '{'; at += strspn(at, "\n")) {
		int rc;

		if (!take_entry(&at, layout, &entry))
			return -EBADMSG;
		nr_entries++;
		rc = fn ? fn(ctx, &entry) : 0;
		if (rc)
			return rc;
	}
	return take_totals(&at, nr_entries, totals) ? 0 : -EBADMSG;
}

int kt_hist_parse(const char *text, const struct kt_table_layout *layout, kt_table_entry_fn *fn,
		  void *ctx, struct kt_table_totals *totals)
{
	const char *body;
	int rc = find_table(text, layout->tag, &body);

	if (!rc)
		rc = walk(body, layout, NULL, NULL, totals);
	return rc || !fn ? rc : walk(body, layout, fn, ctx, totals);
}
