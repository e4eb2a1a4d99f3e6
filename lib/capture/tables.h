/*
 * A capture's `hist` files. Triggers go on while an instance is switched off, so the files are
 * copied when the run ends, and the copies are what a late reader gets.
 */
#ifndef KT_CAPTURE_TABLES_H
#define KT_CAPTURE_TABLES_H

#include <pthread.h>

#include "capture/setup/setup.h"

struct kt_tables {
	const struct kt_setup *setup;
	pthread_mutex_t lock;
	struct kt_map copies; /* a path in tracefs to a struct kt_buf */
};

void kt_tables_init(struct kt_tables *tables, const struct kt_setup *setup);
void kt_tables_fini(struct kt_tables *tables);

/* Copies the files of the triggers that are, or are not, @timed. For any thread. */
void kt_tables_freeze(struct kt_tables *tables, bool timed);
/* Appends the file of the trigger's event. */
int kt_tables_read(struct kt_tables *tables, const struct kt_plan_trigger *trigger,
		   struct kt_buf *out, struct kt_err *err);

#endif
