/* What a live trace says about the machine. */
#ifndef KT_CAPTURE_DESCRIBE_H
#define KT_CAPTURE_DESCRIBE_H

#include "capture/read/ftrace.h"
#include "trace/trace.h"

/* Sets the clock, the CPU count and the notes; kallsyms and printk formats load when asked for. */
int kt_describe_machine(struct kt_trace *trace, struct kt_plan *plan, const kt_cpus *cpus);
/* Notes the kernel's types if the tracer at @dir records arguments. 0 or -ENOMEM. */
int kt_describe_arguments(struct kt_trace *trace, struct kt_plan *plan, const char *dir);
/* Notes the buffer statistics of the instance at @dir. */
int kt_describe_buffers(struct kt_trace *trace, struct kt_plan *plan, const char *dir,
			const kt_cpus *cpus);
/* Notes how the trace's clock stands to the time of day now. */
int kt_describe_epoch(struct kt_trace *trace);
void kt_describe_clock(struct kt_trace *trace, const char *clock);

#endif
