/*
 * The functions of a stripped Go program, from the table that its runtime needs for tracebacks.
 * The layout is that of Go 1.18 and later: pcHeader, functab and _func in runtime/symtab.go.
 */
#include "base/cursor.h"
#include "symbols/elf_file.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The words that follow the header's first eight bytes. */
enum {
	NR_FUNCTIONS,
	TEXT_START = 2,
	NAMES,
	FUNCTIONS = 7,
	NR_WORDS
};

static struct kt_cursor at(struct kt_cursor table, u64 base, u64 offset)
{
	table.pos = 0;
	kt_cur_bytes(&table, base);
	kt_cur_bytes(&table, offset);
	return table;
}

static bool read_header(struct kt_cursor cur, u64 *words)
{
	u32 magic = kt_cur_u32(&cur);
	size_t word_size;

	kt_cur_bytes(&cur, 3);
	word_size = kt_cur_u8(&cur);
	for (size_t i = 0; i < NR_WORDS; i++)
		words[i] = kt_cur_uint(&cur, word_size);
	return !cur.failed && (magic == MAGIC_1_18 || magic == MAGIC_1_20);
}

/* A row has where a function starts and where it is described. One more start ends the list. */
static int read_functions(struct kt_elf *elf, struct kt_cursor table, const u64 *words)
{
	struct kt_cursor rows = at(table, words[FUNCTIONS], 0);
	u32 start = kt_cur_u32(&rows);

	for (u64 i = 0; i < words[NR_FUNCTIONS]; i++) {
		struct kt_cursor function = at(table, words[FUNCTIONS], kt_cur_u32(&rows));
		bool matches = kt_cur_u32(&function) == start;
		struct kt_cursor name = at(table, words[NAMES], kt_cur_u32(&function));
		u32 end = kt_cur_u32(&rows);
		struct kt_elf_symbol symbol = {
			.name = kt_cur_string(&name),
			.addr = words[TEXT_START] + start,
			.size = end - start,
			.type = STT_FUNC,
			.binding = STB_GLOBAL,
		};

		if (rows.failed || function.failed || !matches || end < start)
			break;
		if (*symbol.name && kt_vec_push(&elf->symbols, symbol))
			return -ENOMEM;
		start = end;
	}
	return 0;
}

int kt_elf_read_go_symbols(struct kt_elf *elf)
{
	Elf_Scn *section = kt_elf_section(elf, ".gopclntab", NULL) ?:
				   kt_elf_section(elf, ".data.rel.ro.gopclntab", NULL);
	Elf_Data *data = elf_getdata(section, NULL);
	struct kt_cursor table;
	u64 words[NR_WORDS];

	if (!data || kt_elf_section(elf, ".symtab", NULL) || kt_elf_debug_handle(elf))
		return 0;
	table = (struct kt_cursor){ data->d_buf, data->d_size };
	return read_header(table, words) && words[TEXT_START] ? read_functions(elf, table, words) :
								0;
}
