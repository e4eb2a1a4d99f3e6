/* Utilisation, saturation and errors of the CPUs, memory, disks and network, from /proc. */
#ifndef KT_RESOURCES_H
#define KT_RESOURCES_H

#include "base/map.h"
#include "report/doc/table.h"

/* A zeroed one is ready. */
struct kt_resources {
	struct kt_map counters; /* their last values, by name */
	struct kt_buf text;
	u64 read_at, span_ns;
	u64 nr_running; /* threads, the caller among them, at the last report */
};

/* Adds the table "resources", of what has happened since the call before. @doc may be NULL. */
void kt_resources_report(struct kt_resources *resources, struct kt_doc *doc);
void kt_resources_fini(struct kt_resources *resources);

#endif
