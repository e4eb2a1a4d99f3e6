#include "trace/process/fds/record.h"

#include "trace/own.h"

#define ID 65500      /* below those of trace/own.c */
#define MAX_NAME 3600 /* a record must fit in a ring buffer page */

struct record {
	u16 type;
	u8 trace_flags, preempt;
	s32 tid;
	u64 dev, inode, peer, from;
	u32 what;
	s32 fd;
	u32 flags, kind, device, name, local, remote;
};

#define FIELD(type, member)                                        \
	{                                                          \
		type " " #member, offsetof(struct record, member), \
			sizeof(((struct record *)NULL)->member)    \
	}

int kt_fd_record_register(struct kt_schema *schema, struct kt_err *err)
{
	static const struct {
		const char *declaration;
		size_t offset, size;
	} fields[] = {
		FIELD("u64", dev),
		FIELD("u64", inode),
		FIELD("u64", peer),
		FIELD("u64", from),
		FIELD("u32", what),
		FIELD("int", fd),
		FIELD("u32", flags),
		FIELD("u32", kind),
		FIELD("u32", device),
		FIELD("__data_loc char[]", name),
		FIELD("__data_loc char[]", local),
		FIELD("__data_loc char[]", remote),
	};
	KT_AUTO_BUF struct kt_buf lines = { 0 }, text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		kt_buf_printf(&lines, "\tfield:%s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n",
			      fields[i].declaration, fields[i].offset, fields[i].size,
			      kt_starts_with(fields[i].declaration, "int"));
	kt_own_format(&text, KT_FD_EVENT, ID, kt_buf_str(&lines),
		      "\"what=%u fd=%d name=%s\", REC->what, REC->fd, __get_str(name)");
	if (lines.failed || text.failed)
		return kt_nomem(err);
	return kt_schema_parse(schema, KT_OWN_SYSTEM, text.data, text.len, NULL, err);
}

static u32 add_string(struct kt_buf *out, const char *text)
{
	size_t offset = out->len;

	kt_buf_puts(out, text && strlen(text) <= MAX_NAME ? text : "");
	kt_buf_putc(out, '\0');
	return (u32)((out->len - offset) << 16 | offset);
}

void kt_fd_record_write(struct kt_buf *out, int tid, const struct kt_fd_news_item *item)
{
	const struct kt_open_file *file = &item->file;
	struct record rec = {
		.type = ID,
		.tid = tid,
		.dev = item->dev,
		.inode = file->inode,
		.peer = file->peer,
		.from = item->from,
		.what = item->what,
		.fd = item->fd,
		.flags = item->flags | (file->deleted ? KT_FD_DELETED : 0),
		.kind = file->kind,
		.device = file->device,
	};

	out->len = 0;
	kt_buf_fill(out, '\0', sizeof(rec));
	rec.name = add_string(out, file->name);
	rec.local = add_string(out, file->local);
	rec.remote = add_string(out, file->remote);
	kt_buf_fill(out, '\0', -out->len % 4);
	if (!out->failed)
		memcpy(out->data, &rec, sizeof(rec));
}

u64 kt_fd_record_number(const struct kt_record *rec, const char *name)
{
	const struct kt_field *field = kt_event_field(rec->event, name);

	return field ? kt_field_int(field, rec) : 0;
}

char *kt_fd_record_text(const struct kt_record *rec, const char *name, char *to, size_t size)
{
	return kt_field_copy(kt_event_field(rec->event, name), rec, to, size);
}

#define TEXT(member)                                                                  \
	(*kt_fd_record_text(rec, #member, strings->member, sizeof(strings->member)) ? \
		 strings->member :                                                    \
		 NULL)

void kt_fd_record_read(const struct kt_record *rec, struct kt_fd_news_item *item,
		       struct kt_fd_strings *strings)
{
	u32 flags = (u32)kt_fd_record_number(rec, "flags");

	*item = (struct kt_fd_news_item){
		.what = (enum kt_fd_news)kt_fd_record_number(rec, "what"),
		.fd = (int)kt_fd_record_number(rec, "fd"),
		.flags = flags,
		.dev = kt_fd_record_number(rec, "dev"),
		.from = kt_fd_record_number(rec, "from"),
		.file = { .kind = (enum kt_file_kind)kt_fd_record_number(rec, "kind"),
			  .name = TEXT(name),
			  .deleted = flags & KT_FD_DELETED,
			  .device = (u32)kt_fd_record_number(rec, "device"),
			  .inode = kt_fd_record_number(rec, "inode"),
			  .local = TEXT(local),
			  .remote = TEXT(remote),
			  .peer = kt_fd_record_number(rec, "peer") },
	};
	if (item->file.kind == KT_FILE_PATH)
		item->file.given = flags & KT_FD_HERE ? "" : item->file.name;
}
