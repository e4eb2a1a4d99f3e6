#include "trace/dat/blktrace.h"

#include "base/cursor.h"
#include "trace/own.h"

/* Offsets in struct blk_io_trace2 and in the older blk_io_trace, which ftrace's header overlays. */
static const struct layout {
	u32 action, action_size, pid, device, cpu, error, pdu_len, size;
} layouts[] = {
	{ 32, 8, 28, 40, 44, 48, 50, 64 },
	{ 28, 4, 32, 36, 40, 44, 46, 48 },
};

#define IS(bit, letter) "REC->action & (1 << (16 + " #bit ")) ? \"" letter "\" : \"\""

/* The letters are blkparse's. */
static const char print[] =
	"\"%d,%d %s %s%s%s%s%s%s%s%s %llu + %u [%d]\", REC->device >> 20, REC->device & 0xfffff, "
	"REC->action & (1 << 26) ? \"m\" : __print_symbolic(REC->action & 0xff, { 1, \"Q\" }, "
	"{ 2, \"M\" }, { 3, \"F\" }, { 4, \"G\" }, { 5, \"S\" }, { 6, \"R\" }, { 7, \"D\" }, "
	"{ 8, \"C\" }, { 9, \"P\" }, { 10, \"U\" }, { 11, \"UT\" }, { 12, \"I\" }, { 13, \"X\" }, "
	"{ 14, \"B\" }, { 15, \"A\" }), "
	/* clang-format off */
	IS(2, "F") ", " IS(13, "D") ", " IS(1, "W") ", "
	"REC->action & 0x20020000 ? \"\" : REC->bytes ? \"R\" : \"N\", "
	IS(15, "F") ", " IS(11, "A") ", " IS(3, "S") ", " IS(12, "M") ", "
	"REC->sector, REC->bytes >> 9, REC->error";
/* clang-format on */

/* The kernel numbers the tracers' records in a fixed order. */
int kt_blktrace_id(const struct kt_schema *schema)
{
	const struct kt_event *before = kt_schema_find(schema, "ftrace", "user_stack");

	return before && !kt_schema_by_id(schema, (u32)before->id + 1) ? before->id + 1 : -1;
}

static void put_field(struct kt_buf *out, const char *declaration, u32 offset, u32 size)
{
	kt_buf_printf(out, "\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", declaration, offset,
		      size, *declaration == 's');
}

static int add_event(struct kt_schema *schema, int id, const struct layout *at)
{
	KT_AUTO_BUF struct kt_buf fields = { 0 };
	KT_AUTO_BUF struct kt_buf format = { 0 };

	put_field(&fields, "u64 sector", 16, 8);
	put_field(&fields, "u32 bytes", 24, 4);
	put_field(&fields, at->action_size == 8 ? "u64 action" : "u32 action", at->action,
		  at->action_size);
	put_field(&fields, "u32 pid", at->pid, 4);
	put_field(&fields, "u32 device", at->device, 4);
	put_field(&fields, "u32 cpu", at->cpu, 4);
	put_field(&fields, "s16 error", at->error, 2);
	put_field(&fields, "u16 pdu_len", at->pdu_len, 2);
	put_field(&fields, "u8 data[]", at->size, 0);
	kt_own_format(&format, "blktrace", id, kt_buf_str(&fields), print);
	if (fields.failed || format.failed ||
	    kt_schema_parse(schema, "ftrace", format.data, format.len, NULL, NULL))
		return -ENOMEM;
	return 1;
}

/* A record is its structure and then pdu_len bytes, padded to 4 or 8. */
static bool fits(const struct layout *at, const u8 *data, u32 size, bool swap)
{
	return size >= at->size && size - at->size - kt_load(data + at->pdu_len, 2, swap) < 8 &&
	       kt_load(data + at->pid, 4, swap) == kt_load(data + 4, 4, swap);
}

int kt_blktrace_learn(struct kt_schema *schema, const u8 *data, u32 size)
{
	for (const struct layout *at = layouts; at < layouts + ARRAY_SIZE(layouts); at++) {
		int id = size < 2 ? 0 : (int)kt_load(data, 2, schema->swap);

		if (fits(at, data, size, schema->swap) && id == kt_blktrace_id(schema))
			return add_event(schema, id, at);
	}
	return 0;
}
