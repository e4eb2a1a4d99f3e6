/* Files by their build ids: from folders that the user names, and from debuginfod servers. */
#ifndef KT_DEBUG_STORE_H
#define KT_DEBUG_STORE_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

/* Zero it, and set the first. */
struct kt_debug_store {
	const kt_strings *folders; /* may be NULL */
	struct kt_map files;	   /* by build id, once the folders have been searched */
	struct kt_arena arena;
};

/* The path of the file that tells most about @build_id, or NULL. Free it. @store may be NULL. */
char *kt_debug_store_find(struct kt_debug_store *store, const char *build_id, const char *label);
void kt_debug_store_fini(struct kt_debug_store *store);

/*
 * The servers are those of $DEBUGINFOD_URLS, so they and the patience with them are the process's.
 * So are the logs, which are copied; without them nothing is said.
 */
void kt_debuginfod_logs(const struct kt_log *warnings, const struct kt_log *progress);
bool kt_debuginfod_is_set(void);
/* Like kt_debug_store_find(). @label names the file in messages. */
char *kt_debuginfod_fetch(const char *build_id, const char *label);

#endif
