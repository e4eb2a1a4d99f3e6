/*
 * The symbols that a recording carries. Each save adds a note, "symbols.0", "symbols.1" and so on,
 * with what is new. A note is a series of entries: a letter, then numbers in ULEB128.
 *
 *	S text NUL				a string; they count from 1, and 0 is none
 *	M path jit_pid				a module; they count from 1, and 0 is the kernel
 *	B module pid inode major minor		which module a mapped file is: see kt_binding
 *	A module offset name module_name symbol_offset size count, and for each of @count frames:
 *	  function file line			what is at that offset; a later entry wins
 *						(with a size and no name: the offset is into bounds)
 *	J since, and what A has		the same for JIT code that came at that time
 *	I module build_id count, and for each of @count segments:
 *	  offset address size			which build a module is
 *	R					strings and modules count from 1 again
 */
#include <limits.h>
#include <stdio.h>

#include "base/units.h"
#include "symbols/jit/map.h"
#include "trace/own.h"
#include "trace/stack/symbols.h"

#define MAX_FRAMES 256
#define MAX_TRACER_FRAMES 4

/* Where the records of one event have addresses. */
struct kt_address_fields {
	const struct kt_field *ips, *nr_kernel; /* of ktrace:stack */
	const struct kt_field *callers;		/* of ftrace:user_stack */
	const struct kt_field *user;		/* of ktrace:sample */
	const struct kt_field *ip, *return_ip;
};

static struct kt_text note_name(u32 number)
{
	struct kt_text name;

	snprintf(name.s, sizeof(name.s), "symbols.%u", number);
	return name;
}

static const struct kt_address_fields *fields_of(struct kt_symbols *symbols,
						 const struct kt_event *event)
{
	struct kt_address_fields *fields;

	if (kt_vec_extend(&symbols->fields, (size_t)event->serial + 1))
		return NULL;
	if (symbols->fields.items[event->serial])
		return symbols->fields.items[event->serial];
	fields = kt_arena_new(&symbols->arena, struct kt_address_fields);
	if (!fields)
		return NULL;
	if (kt_event_is(event, KT_OWN_SYSTEM, "stack")) {
		fields->nr_kernel = kt_event_field(event, "nr_kernel");
		fields->ips = fields->nr_kernel ? kt_event_field(event, "ips") : NULL;
	} else if (kt_event_is(event, KT_OWN_SYSTEM, "sample")) {
		fields->user = kt_event_field(event, "user");
		fields->ip = kt_event_field(event, "ip");
	} else if (kt_event_is(event, "ftrace", "user_stack")) {
		fields->callers = kt_event_field(event, "caller");
	} else {
		fields->ip = kt_event_field(event, "__probe_ip") ?:
				     kt_event_field(event, "__probe_func");
		fields->return_ip = kt_event_field(event, "__probe_ret_ip");
	}
	return symbols->fields.items[event->serial] = fields;
}

static void keep_kernel(struct kt_symbols *symbols, u64 addr)
{
	kt_symbols_entry(symbols, symbols->modules.all.items[KT_KERNEL_MODULE], addr);
}

static void keep_stack(struct kt_symbols *symbols, const struct kt_task *task,
		       const struct kt_record *rec, const struct kt_field *field, u64 nr_kernel)
{
	struct kt_value ips;

	if (!kt_field_value(field, rec, &ips))
		return;
	for (size_t i = 0; i < ips.len / kt_max(field->item_size, 1); i++) {
		u64 addr = kt_value_item(field, &ips, i) - (i && i != nr_kernel);

		if (i >= nr_kernel) {
			kt_symbols_user_entry(symbols, task, addr);
			continue;
		}
		keep_kernel(symbols, addr);
		/* Once the tracer's own frames are dropped, this one may be the first. */
		if (i && i <= MAX_TRACER_FRAMES)
			keep_kernel(symbols, addr + 1);
	}
}

int kt_symbols_keep(const struct kt_record *rec)
{
	const struct kt_address_fields *fields;
	struct kt_symbols *symbols;
	const struct kt_task *task;

	if (rec->kind != KT_RECORD_EVENT || !rec->trace->live)
		return 0;
	symbols = kt_symbols_of(rec->trace);
	fields = symbols ? fields_of(symbols, rec->event) : NULL;
	if (!fields)
		return -ENOMEM;
	if (!fields->ips && !fields->callers && !fields->ip)
		return 0;
	rec->trace->now = rec->ts;
	task = kt_procs_find(rec->trace->procs, rec->tid);
	if (fields->ips)
		keep_stack(symbols, task, rec, fields->ips, kt_field_int(fields->nr_kernel, rec));
	else if (fields->callers)
		keep_stack(symbols, task, rec, fields->callers, 0);
	else if (fields->user && !kt_field_int(fields->user, rec))
		keep_kernel(symbols, kt_field_int(fields->ip, rec));
	else
		kt_symbols_user_entry(symbols, task, kt_field_int(fields->ip, rec));
	if (fields->return_ip) {
		kt_symbols_user_entry(symbols, task, kt_field_int(fields->return_ip, rec));
		kt_symbols_user_entry(symbols, task, kt_field_int(fields->return_ip, rec) - 1);
	}
	return 0;
}

/* The strings that an entry needs go into the note ahead of it. */
struct writer {
	struct kt_symbols *symbols;
	struct kt_buf note, entry;
};

static void put_number(struct writer *writer, u64 value)
{
	for (; value > 0x7f; value >>= 7)
		kt_buf_putc(&writer->entry, (char)(value | 0x80));
	kt_buf_putc(&writer->entry, (char)value);
}

static void put_string(struct writer *writer, const char *text)
{
	u32 *number = text ? kt_map_put_str(&writer->symbols->strings, text) : NULL;

	writer->note.failed |= text && !number;
	if (number && !*number) {
		*number = ++writer->symbols->nr_saved_strings;
		kt_buf_putc(&writer->note, 'S');
		kt_buf_add(&writer->note, text, strlen(text) + 1);
	}
	put_number(writer, number ? *number : 0);
}

static void end_entry(struct writer *writer, char letter)
{
	kt_buf_putc(&writer->note, letter);
	kt_buf_add(&writer->note, writer->entry.data, writer->entry.len);
	writer->entry.len = 0;
}

static void put_build(struct writer *writer, const struct kt_module *module)
{
	const struct kt_build *build = &module->build;

	put_number(writer, module->index);
	put_string(writer, build->id);
	put_number(writer, build->nr_segments);
	for (size_t i = 0; i < build->nr_segments; i++) {
		put_number(writer, build->segments[i].p_offset);
		put_number(writer, build->segments[i].p_vaddr);
		put_number(writer, build->segments[i].p_filesz);
	}
	end_entry(writer, 'I');
}

static void put_modules(struct writer *writer)
{
	struct kt_symbols *symbols = writer->symbols;
	const struct kt_modules *modules = &symbols->modules;

	while (symbols->nr_saved_modules + 1 < modules->all.len) {
		const struct kt_module *module = modules->all.items[++symbols->nr_saved_modules];

		put_string(writer, module->path);
		put_number(writer, (u32)module->jit_pid);
		end_entry(writer, 'M');
		if (module->build.id && *module->build.id)
			put_build(writer, module);
	}
	while (symbols->nr_saved_bindings < modules->bindings.len) {
		const struct kt_module_binding *binding =
			&modules->bindings.items[symbols->nr_saved_bindings++];

		put_number(writer, binding->module->index);
		put_number(writer, (u32)binding->file.pid);
		put_number(writer, binding->file.inode);
		put_number(writer, binding->file.major);
		put_number(writer, binding->file.minor);
		end_entry(writer, 'B');
	}
}

static void put_answer(struct writer *writer, const struct kt_symbol_answer *answer)
{
	const struct kt_symbol *symbol = &answer->symbol;

	if (answer->since)
		put_number(writer, answer->since);
	put_number(writer, answer->module->index);
	put_number(writer, kt_map_key_int(&answer->module->cache, answer));
	put_string(writer, symbol->name);
	put_string(writer, symbol->module);
	put_number(writer, !symbol->name && symbol->size ? answer->into : symbol->offset);
	put_number(writer, symbol->size);
	put_number(writer, symbol->nr_frames);
	for (u32 i = 0; i < symbol->nr_frames; i++) {
		put_string(writer, symbol->frames[i].function);
		put_string(writer, symbol->frames[i].file);
		put_number(writer, symbol->frames[i].line);
	}
	end_entry(writer, answer->since ? 'J' : 'A');
}

/* Some runtimes write their map only as they exit. */
static void put_late_names(struct writer *writer)
{
	struct kt_symbols *symbols = writer->symbols;
	size_t left = 0;

	kt_vec_for_each(&symbols->sources, sources)
		if (sources->jit)
			kt_jit_refresh(sources->jit);
	kt_vec_for_each(&symbols->nameless, it) {
		struct kt_symbol_answer *answer = *it;

		if (!answer->symbol.name)
			kt_symbols_resolve(symbols, answer);
		if (answer->symbol.name)
			put_answer(writer, answer);
		else
			symbols->nameless.items[left++] = answer;
	}
	symbols->nameless.len = left;
}

static int put_answers(struct writer *writer)
{
	struct kt_symbols *symbols = writer->symbols;

	kt_vec_for_each(&symbols->unsaved, it) {
		struct kt_symbol_answer *answer = *it;

		if (!answer->symbol.frames)
			kt_symbols_resolve(symbols, answer);
		if (!answer->symbol.frames)
			return -ENOMEM;
		if (!answer->module->jit_pid || answer->symbol.name)
			put_answer(writer, answer);
		else if (kt_vec_push(&symbols->nameless, answer))
			return -ENOMEM;
	}
	symbols->unsaved.len = 0;
	put_late_names(writer);
	return 0;
}

int kt_symbols_save(struct kt_trace *trace)
{
	struct writer writer = { .symbols = trace->live ? kt_symbols_of(trace) : NULL };
	int rc;

	if (!writer.symbols)
		return trace->live ? -ENOMEM : 0;
	put_modules(&writer);
	rc = put_answers(&writer);
	if (writer.note.failed || writer.entry.failed)
		rc = -ENOMEM;
	if (!rc && writer.note.len)
		rc = kt_trace_set_note(trace, note_name(writer.symbols->nr_notes++).s,
				       writer.note.data, writer.note.len);
	kt_buf_fini(&writer.note);
	kt_buf_fini(&writer.entry);
	return rc;
}

static u64 get_number(struct kt_cursor *cur)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u8 byte = kt_cur_u8(cur);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

static const char *get_string(struct kt_symbols *symbols, struct kt_cursor *cur)
{
	u64 number = get_number(cur);

	cur->failed |= number > symbols->noted_strings.len;
	return number && !cur->failed ? symbols->noted_strings.items[number - 1] : NULL;
}

static struct kt_module **get_module(struct kt_symbols *symbols, struct kt_cursor *cur)
{
	u64 number = get_number(cur);

	if (!number)
		return &symbols->modules.all.items[KT_KERNEL_MODULE];
	return number <= symbols->noted_modules.len ? &symbols->noted_modules.items[number - 1] :
						      NULL;
}

static bool read_string(struct kt_symbols *symbols, struct kt_cursor *cur)
{
	const char *text = kt_arena_strdup(&symbols->arena, kt_cur_string(cur));

	return text && !kt_vec_push(&symbols->noted_strings, text);
}

static bool read_module(struct kt_symbols *symbols, struct kt_cursor *cur)
{
	const char *path = get_string(symbols, cur);
	int jit_pid = (int)get_number(cur);

	return path && strnlen(path, PATH_MAX) < PATH_MAX &&
	       kt_modules_add(&symbols->modules, path, jit_pid) &&
	       !kt_vec_push(&symbols->noted_modules, *kt_vec_last(&symbols->modules.all));
}

static bool read_binding(struct kt_symbols *symbols, struct kt_cursor *cur)
{
	struct kt_module **module = get_module(symbols, cur), *known;
	struct kt_mapping file = { .path = module ? (*module)->path : NULL };

	file.pid = (int)get_number(cur);
	file.inode = get_number(cur);
	file.major = (u32)get_number(cur);
	file.minor = (u32)get_number(cur);
	if (!module || cur->failed)
		return false;
	/* An earlier part of a history had this file, and its answers may still be needed. */
	known = kt_modules_bound(&symbols->modules, &file, file.pid);
	if (known && (*module)->index != KT_KERNEL_MODULE && !(*module)->cache.len)
		*module = known;
	return known || !kt_modules_bind(&symbols->modules, &file, *module);
}

static bool read_build(struct kt_symbols *symbols, struct kt_cursor *cur)
{
	struct kt_module **module = get_module(symbols, cur);
	const char *id = get_string(symbols, cur);
	u64 count = get_number(cur);
	GElf_Phdr *segments = count > kt_cur_left(cur) ?
				      NULL :
				      kt_arena_array(&symbols->arena, count + 1, sizeof(*segments));

	if (!module || !id || !segments)
		return false;
	for (u64 i = 0; i < count; i++) {
		segments[i].p_offset = get_number(cur);
		segments[i].p_vaddr = get_number(cur);
		segments[i].p_filesz = get_number(cur);
	}
	(*module)->build = (struct kt_build){ id, segments, count };
	return true;
}

static enum kt_frame_kind kind_of(const struct kt_module *module)
{
	if (module->index == KT_KERNEL_MODULE)
		return KT_FRAME_KERNEL;
	return module->jit_pid ? KT_FRAME_JIT : KT_FRAME_USER;
}

static bool read_answer(struct kt_symbols *symbols, struct kt_cursor *cur, u64 since)
{
	struct kt_module **noted = get_module(symbols, cur), *module = noted ? *noted : NULL;
	struct kt_symbol_answer *answer = kt_symbols_entry(symbols, module, get_number(cur));
	struct kt_symbol symbol;
	struct kt_frame *frames;
	u64 count;

	if (answer && module->jit_pid)
		answer = kt_symbols_version(symbols, answer, since);
	symbol.name = get_string(symbols, cur);
	symbol.module = get_string(symbols, cur);
	symbol.offset = get_number(cur);
	symbol.size = get_number(cur);
	count = get_number(cur);
	if (!answer || !symbol.module || !count || count > MAX_FRAMES)
		return false;
	frames = kt_arena_array(&symbols->arena, count, sizeof(*frames));
	for (u64 i = 0; frames && i < count; i++) {
		frames[i].function = get_string(symbols, cur) ?: "[unknown]";
		frames[i].file = get_string(symbols, cur);
		frames[i].line = (u32)get_number(cur);
		frames[i].module = symbol.module;
		frames[i].kind = kind_of(module);
		frames[i].inlined = i + 1 < count;
	}
	if (!frames || cur->failed)
		return false;
	if (!symbol.name && symbol.size) {
		answer->into = (u32)symbol.offset;
		symbol.offset = kt_map_key_int(&module->cache, answer);
	}
	symbol.frames = frames;
	symbol.nr_frames = (u32)count;
	answer->symbol = symbol;
	answer->recorded = kind_of(module) == KT_FRAME_USER && !frames->file;
	return true;
}

static bool read_entry(struct kt_symbols *symbols, struct kt_cursor *cur)
{
	switch (kt_cur_u8(cur)) {
	case 'S':
		return read_string(symbols, cur);
	case 'M':
		return read_module(symbols, cur);
	case 'B':
		return read_binding(symbols, cur);
	case 'A':
		return read_answer(symbols, cur, 0);
	case 'J':
		return read_answer(symbols, cur, get_number(cur));
	case 'I':
		return read_build(symbols, cur);
	case 'R':
		symbols->noted_strings.len = symbols->noted_modules.len = 0;
		return true;
	default:
		return false;
	}
}

void kt_symbols_load(struct kt_symbols *symbols)
{
	struct kt_cursor cur = { 0 };

	for (; !symbols->damaged; symbols->nr_notes++) {
		cur.data = (const u8 *)kt_trace_note(symbols->trace, note_name(symbols->nr_notes).s,
						     &cur.len);
		if (!cur.data)
			return;
		for (cur.pos = 0; !symbols->damaged && kt_cur_left(&cur);)
			symbols->damaged = !read_entry(symbols, &cur) || cur.failed;
	}
}

void kt_symbols_forget(struct kt_trace *trace)
{
	for (u32 number = 0; kt_map_get_str(&trace->notes, note_name(number).s); number++)
		kt_trace_drop_note(trace, note_name(number).s);
	kt_trace_detach(trace, kt_symbols_destroy);
}

int kt_symbols_append(struct kt_trace *trace, struct kt_trace *next)
{
	struct kt_symbols *symbols = kt_symbols_of(trace);
	KT_AUTO_BUF struct kt_buf all = { 0 };
	const char *note;
	size_t len;

	kt_buf_putc(&all, 'R');
	for (u32 number = 0; (note = kt_trace_note(next, note_name(number).s, &len)); number++) {
		kt_buf_add(&all, note, len);
		kt_trace_drop_note(next, note_name(number).s);
	}
	if (!symbols || all.failed ||
	    kt_trace_set_note(trace, note_name(symbols->nr_notes).s, all.data, all.len))
		return -ENOMEM;
	kt_symbols_load(symbols);
	return 0;
}
