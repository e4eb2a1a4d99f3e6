/* The names of an event's addresses. */
#include "session/session.h"
#include "trace/stack/symbolize.h"

const char *kt_entry_symbol(const struct kt_entry *entry, const char *field)
{
	int64_t address;

	if (kt_entry_int(entry, field, &address))
		return kt_entry_string(entry, field); /* text input has the name in its place */
	return kt_symbolize_kernel(entry->rec->trace, (u64)address, false).name;
}

const char *kt_entry_frame(const struct kt_entry *entry, size_t index, const char **module)
{
	struct kt_entry_stack *stack = entry->stack;
	const struct kt_record *rec = entry->rec;

	if (rec->stack && !stack->frames) {
		stack->frames = kt_arena_array(entry->strings, KT_MAX_INLINED_FRAMES,
					       sizeof(*stack->frames));
		if (stack->frames)
			stack->count = kt_stack_frames(rec->trace, rec->tid, rec->stack,
						       stack->frames, KT_MAX_INLINED_FRAMES);
	}
	if (!stack->frames || index >= stack->count)
		return NULL;
	if (module)
		*module = stack->frames[index]->module;
	return stack->frames[index]->function;
}
