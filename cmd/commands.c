/* The commands, in the order in which help lists them. */
#include "cli.h"

/* clang-format off */
#define COMMANDS(row) \
	row(trace)    \
	row(record)   \
	row(report)   \
	row(run)      \
	row(explain)  \
	row(hist)     \
	row(stat)     \
	row(start)    \
	row(stop)     \
	row(snapshot) \
	row(extract)  \
	row(reset)    \
	row(profile)  \
	row(syscalls) \
	row(calls)    \
	row(heap)     \
	row(why)      \
	row(whatif)   \
	row(top)      \
	row(browse)   \
	row(list)     \
	row(doctor)   \
	row(complete)
/* clang-format on */

#define DECLARE(name) extern const struct command cmd_##name;
#define ADDRESS(name) &cmd_##name,

COMMANDS(DECLARE)

const struct command *const commands[] = { COMMANDS(ADDRESS) };
const size_t nr_commands = ARRAY_SIZE(commands);
