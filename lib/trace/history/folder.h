/*
 * A history is a folder of recordings that follow each other. Each is named after the time at which
 * it begins, in UTC, so that a reader can choose among them without opening any.
 */
#ifndef KT_HISTORY_FOLDER_H
#define KT_HISTORY_FOLDER_H

#include "base/arena.h"
#include "base/vec.h"

/* Notes of each file. */
#define KT_NOTE_RUN "history.run"   /* the same in all files of one run */
#define KT_NOTE_PART "history.part" /* counts them, from 0 */
#define KT_NOTE_BOOT "history.boot"

struct kt_history_file {
	u64 start; /* nanoseconds since 1970 */
	const char *path;
};

/* Zero it. */
struct kt_history_folder {
	KT_VEC(struct kt_history_file) files; /* oldest first */
	struct kt_arena arena;
};

/* Leaves out whatever has another kind of name. Returns 0 or -errno. */
int kt_history_list(const char *dir, struct kt_history_folder *folder);
void kt_history_folder_fini(struct kt_history_folder *folder);
/* Free it. NULL if memory runs out. */
char *kt_history_path(const char *dir, u64 start);

#endif
