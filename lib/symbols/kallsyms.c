#include "symbols/kallsyms.h"

#include <pthread.h>

#include "base/file.h"
#include "base/map.h"
#include "base/vec.h"

#define MAX_TEXT ((size_t)128 << 20)
#define MAX_SYMBOLS ((size_t)2 << 20)
/* No function is this long, so an address further on is in memory that has no name. */
#define MAX_SYMBOL_SIZE ((u64)1 << 20)

struct kt_kallsyms {
	char *text;
	KT_VEC(struct kt_ksym) list;
	/* Built by the first lookup by name. Each entry is a position in the list plus one. */
	pthread_mutex_t lock;
	u32 *buckets, *chain;
	size_t mask;
};

static char *parse_address(char *at, u64 *addr)
{
	u64 value = 0;

	for (;; at++) {
		unsigned int digit = (u8)*at - '0', letter = ((u8)*at | 0x20) - 'a';

		if (digit > 9 && letter > 5)
			break;
		value = value << 4 | (digit > 9 ? letter + 10 : digit);
	}
	*addr = value;
	return at;
}

/* "ffffffff81000000 T _stext", or "ffffffffc0201000 t name\t[module]". */
static bool parse_line(char *line, struct kt_ksym *sym)
{
	char *at = parse_address(line, &sym->addr), *module;

	if (at == line || at[0] != ' ' || !at[1] || at[2] != ' ' || (u8)at[3] <= ' ')
		return false;
	sym->type = at[1];
	sym->name = at += 3;
	sym->module = NULL;
	while ((u8)*at > ' ')
		at++;
	if (!*at)
		return true;
	*at++ = '\0';
	module = strchr(at, '[');
	if (module) {
		sym->module = ++module;
		*strchrnul(module, ']') = '\0';
	}
	return true;
}

static int by_address(const void *left, const void *right)
{
	const struct kt_ksym *a = left, *b = right;

	return a->addr != b->addr ? kt_cmp(a->addr, b->addr) : kt_cmp(a->name, b->name);
}

/* The kernel proper comes sorted, and as a rule only the modules after it do not. */
static void sort_symbols(struct kt_ksym *list, size_t len)
{
	size_t start = 1;
	u64 lowest = UINT64_MAX;

	while (start < len && list[start - 1].addr <= list[start].addr)
		start++;
	if (start >= len)
		return;
	for (size_t i = start; i < len; i++)
		lowest = kt_min(lowest, list[i].addr);
	while (start && list[start - 1].addr > lowest)
		start--;
	qsort(list + start, len - start, sizeof(*list), by_address);
}

static int parse_lines(struct kt_kallsyms *syms, size_t len)
{
	char *end = syms->text + len, *stop;
	const char *module = NULL;

	for (char *line = syms->text; line < end; line = stop + 1) {
		struct kt_ksym sym;

		stop = memchr(line, '\n', (size_t)(end - line)) ?: end;
		*stop = '\0';
		if (!parse_line(line, &sym))
			continue;
		if (sym.module && module && kt_streq(sym.module, module))
			sym.module = module;
		module = sym.module;
		if (syms->list.len == MAX_SYMBOLS)
			return -EFBIG;
		if (kt_vec_push(&syms->list, sym))
			return -ENOMEM;
	}
	sort_symbols(syms->list.items, syms->list.len);
	return 0;
}

/* Takes over the contents of @text. */
static int adopt(struct kt_buf *text, struct kt_kallsyms **result)
{
	struct kt_kallsyms *syms = kt_buf_room(text, 1) ? calloc(1, sizeof(*syms)) : NULL;
	size_t len = text->len;
	int rc;

	if (!syms)
		return -ENOMEM;
	pthread_mutex_init(&syms->lock, NULL);
	syms->text = text->data;
	*text = (struct kt_buf){ 0 };
	rc = parse_lines(syms, len);
	if (rc)
		kt_kallsyms_free(syms);
	else
		*result = syms;
	return rc;
}

int kt_kallsyms_parse(const char *text, size_t len, struct kt_kallsyms **syms)
{
	KT_AUTO_BUF struct kt_buf copy = { 0 };

	if (len > MAX_TEXT)
		return -EFBIG;
	kt_buf_add(&copy, text, len);
	return copy.failed ? -ENOMEM : adopt(&copy, syms);
}

int kt_kallsyms_load(struct kt_kallsyms **syms, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc = kt_read_file("/proc/kallsyms", MAX_TEXT, &text, err);

	if (rc == -ENOENT)
		kt_err_append(err, "; mount /proc, or use a kernel with CONFIG_KALLSYMS");
	if (rc)
		return rc;
	rc = adopt(&text, syms);
	return rc ? kt_fail(err, rc, "cannot load /proc/kallsyms: %s", strerror(-rc)) : 0;
}

void kt_kallsyms_free(struct kt_kallsyms *syms)
{
	if (!syms)
		return;
	pthread_mutex_destroy(&syms->lock);
	kt_vec_fini(&syms->list);
	free(syms->buckets);
	free(syms->text);
	free(syms);
}

const struct kt_ksym *kt_kallsyms_all(const struct kt_kallsyms *syms, size_t *count)
{
	*count = syms->list.len;
	return syms->list.items;
}

const struct kt_ksym *kt_kallsyms_at(const struct kt_kallsyms *syms, u64 addr)
{
	size_t count = syms ? kt_vec_count_up_to(&syms->list, addr, addr) : 0;
	const struct kt_ksym *sym = count ? &syms->list.items[count - 1] : NULL;

	if (!sym || !sym->addr || addr - sym->addr >= MAX_SYMBOL_SIZE)
		return NULL;
	if (count > 1 && sym[-1].addr == sym->addr)
		return &syms->list.items[kt_vec_count_up_to(&syms->list, addr, sym->addr - 1)];
	return sym;
}

u64 kt_kallsyms_size(const struct kt_kallsyms *syms, const struct kt_ksym *sym)
{
	size_t next = kt_vec_count_up_to(&syms->list, addr, sym->addr);

	return next < syms->list.len ? syms->list.items[next].addr - sym->addr : 0;
}

static void build_index(struct kt_kallsyms *syms)
{
	size_t size = 16;

	while (size < syms->list.len)
		size *= 2;
	syms->buckets = calloc(size + syms->list.len, sizeof(u32));
	if (!syms->buckets)
		return;
	syms->chain = syms->buckets + size;
	syms->mask = size - 1;
	for (size_t i = syms->list.len; i--;) {
		const char *name = syms->list.items[i].name;
		u32 *head = &syms->buckets[kt_hash(name, strlen(name)) & syms->mask];

		syms->chain[i] = *head;
		*head = (u32)i + 1;
	}
}

static bool have_index(struct kt_kallsyms *syms)
{
	bool have;

	pthread_mutex_lock(&syms->lock);
	if (!syms->buckets)
		build_index(syms);
	have = syms->buckets;
	pthread_mutex_unlock(&syms->lock);
	return have;
}

const struct kt_ksym *kt_kallsyms_find(const struct kt_kallsyms *syms, const char *name,
				       const struct kt_ksym *after)
{
	const struct kt_ksym *list;
	size_t start;

	if (!syms)
		return NULL;
	list = syms->list.items;
	start = after ? (size_t)(after - list) + 1 : 0;
	if (!have_index((struct kt_kallsyms *)syms)) {
		for (size_t i = start; i < syms->list.len; i++)
			if (kt_streq(list[i].name, name))
				return &list[i];
		return NULL;
	}
	for (u32 i = syms->buckets[kt_hash(name, strlen(name)) & syms->mask]; i;
	     i = syms->chain[i - 1])
		if (i > start && kt_streq(list[i - 1].name, name))
			return &list[i - 1];
	return NULL;
}
