/*
 * A capture applies a plan, owns every change to the kernel, and undoes them on any exit.
 *
 *	kt_capture_open		set up; the command is forked but held before its exec
 *	kt_capture_start	start tracing and release the command
 *	kt_source_next		on kt_capture_source(), until it returns 0
 *	kt_capture_read		optional: hist tables and counters, at any time up to here
 *	kt_capture_finish	undo, complete the recording, and warn of anything missed
 *	kt_capture_free
 *
 * The stream ends when the command or the attached processes do, at the plan's duration or stop
 * flag, or after kt_capture_stop(). An empty plan needs no root, and yields only ticks.
 */
#ifndef KT_CAPTURE_H
#define KT_CAPTURE_H

#include "plan/plan.h"
#include "trace/source.h"

struct kt_capture;
struct kt_follow;

/* @plan must outlive the capture. On failure nothing is left behind. */
int kt_capture_open(struct kt_plan *plan, struct kt_capture **capture, struct kt_err *err);
int kt_capture_start(struct kt_capture *capture, struct kt_err *err);

/* Owned by the capture: closing it does nothing. Its trace is complete once the capture is open. */
struct kt_source *kt_capture_source(struct kt_capture *capture);

/*
 * Before the start: the source that the capture reads its own records from. A wrapper that is put
 * in its place changes the stream before it is recorded, and is closed with the capture.
 */
struct kt_source **kt_capture_stages(struct kt_capture *capture);

/* The command's pid or the first attached one, as records show it; 0 with no target. */
int kt_capture_target(const struct kt_capture *capture);
/* What records call the attached thread that /proc calls @tid. */
int kt_capture_global_id(struct kt_capture *capture, int tid);
/* The command's pid as this process sees it, for perf_event_open and /proc; 0 with no command. */
int kt_capture_child(const struct kt_capture *capture);
/* For those who open perf events of their own: see perf/follow.h. */
struct kt_follow *kt_capture_follow(struct kt_capture *capture);

/* Asks for a tick no later than trace time @ts, for a timer that is due then. */
void kt_capture_wake_at(struct kt_capture *capture, u64 ts);
/*
 * With an eventfd, the source gives -EAGAIN instead of waiting, and *@fd is unreadable from then
 * until there is more. NULL has it wait again. The descriptor must outlive the capture.
 */
void kt_capture_poll(struct kt_capture *capture, const int *fd);
/* Ends tracing. The stream goes on until what was already captured has been delivered. */
void kt_capture_stop(struct kt_capture *capture);

/* Once the stream has ended: whether a traceoff trigger ended it. */
bool kt_capture_was_triggered(const struct kt_capture *capture);

/* Appends the `hist` file of the trigger's event, which holds all of that event's tables. */
int kt_capture_read(struct kt_capture *capture, const struct kt_plan_trigger *trigger,
		    struct kt_buf *out, struct kt_err *err);

/* What is new since the last reading of the plan's counter that has this index. */
int kt_capture_count(struct kt_capture *capture, size_t counter, u64 *count, struct kt_err *err);

/* Appends what a latency tracer has caught, which the kernel gives only as text. */
int kt_capture_read_latency(struct kt_capture *capture, struct kt_buf *out, struct kt_err *err);

/* A command that still runs gets SIGTERM, and SIGKILL two seconds later. */
int kt_capture_finish(struct kt_capture *capture, struct kt_err *err);
/* After finishing: the command's status as a shell gives it; 0 if none, or if ktrace ended it. */
int kt_capture_status(const struct kt_capture *capture);
/* Finishes first if need be. Takes NULL. */
void kt_capture_free(struct kt_capture *capture);

#endif
