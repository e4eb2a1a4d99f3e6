#include "symbols/usdt.h"

#include "base/cursor.h"

#define NOTE_STAPSDT 3

static int parse_note(struct kt_cursor *note, size_t word, u64 base, kt_usdts *marks)
{
	struct kt_usdt mark = { .addr = kt_cur_uint(note, word) };
	u64 linked_base = kt_cur_uint(note, word);
	/* A tool that moves a linked file leaves its notes as they were. */
	u64 moved = base && linked_base ? base - linked_base : 0;

	mark.semaphore = kt_cur_uint(note, word);
	mark.provider = kt_cur_string(note);
	mark.name = kt_cur_string(note);
	mark.args = kt_cur_string(note);
	if (note->failed || !mark.addr)
		return 0;
	mark.addr += moved;
	if (mark.semaphore)
		mark.semaphore += moved;
	return kt_vec_push(marks, mark);
}

int kt_usdt_parse(const void *notes, size_t len, size_t word, u64 base, kt_usdts *marks)
{
	struct kt_cursor cur = { notes, len };

	while (kt_cur_left(&cur)) {
		u64 owner_len = kt_cur_u32(&cur), body_len = kt_cur_u32(&cur);
		u32 type = kt_cur_u32(&cur);
		const char *owner = kt_cur_bytes(&cur, kt_align(owner_len, 4));
		struct kt_cursor note = { kt_cur_bytes(&cur, body_len), body_len };

		if (!cur.failed && type == NOTE_STAPSDT && owner_len == 8 &&
		    !memcmp(owner, "stapsdt", 8) && parse_note(&note, word, base, marks))
			return -ENOMEM;
		kt_cur_bytes(&cur, kt_align(body_len, 4) - body_len);
	}
	return 0;
}

int kt_usdt_read(const struct kt_elf *elf, kt_usdts *marks)
{
	Elf_Scn *section = kt_elf_section(elf, ".note.stapsdt", NULL);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	GElf_Shdr base;

	if (!data || !data->d_buf)
		return 0;
	if (!kt_elf_section(elf, ".stapsdt.base", &base))
		base.sh_addr = 0;
	return kt_usdt_parse(data->d_buf, data->d_size,
			     gelf_getclass(kt_elf_handle(elf)) == ELFCLASS32 ? 4 : 8, base.sh_addr,
			     marks);
}

/* Spaces part the arguments, but for those inside "[sp, 8]". */
static char *next_arg(char **rest)
{
	char *start = *rest + strspn(*rest, " "), *at = start;

	for (bool inside = false; *at && (inside || *at != ' '); at++)
		if (strchr("[]()", *at))
			inside = *at == '[' || *at == '(';
	*rest = at + (*at != '\0');
	*at = '\0';
	return *start ? start : NULL;
}

int kt_usdt_args(const struct kt_usdt *mark, const struct kt_abi *abi, struct kt_arena *arena,
		 struct kt_usdt_arg *args)
{
	char *rest = kt_arena_strdup(arena, mark->args), *text;
	int count = 0;

	if (!rest)
		return -ENOMEM;
	while (count < KT_USDT_MAX_ARGS && (text = next_arg(&rest))) {
		struct kt_usdt_arg *arg = &args[count++];
		char *operand = strchr(text, '@');
		bool is_signed = operand && *text == '-';
		unsigned long size = operand ? strtoul(text + is_signed, NULL, 10) : 8;

		*arg = (struct kt_usdt_arg){ .size = 8, .is_signed = is_signed };
		if (size != 1 && size != 2 && size != 4 && size != 8)
			continue;
		arg->size = (u8)size;
		if (abi)
			arg->at = abi->operand(abi, operand ? operand + 1 : text);
	}
	return count;
}
