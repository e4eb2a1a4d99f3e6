#include "trace/filter/limits.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

#include "base/units.h"
#include "trace/fields.h"

void kt_limits_fini(struct kt_filter_limits *limits)
{
	kt_vec_fini(&limits->cpus);
	kt_vec_fini(&limits->pids);
	kt_vec_fini(&limits->comms);
	kt_arena_fini(&limits->arena);
}

/* -1 if there is none. */
static int parse_id(const char **p)
{
	unsigned long id;
	char *end;

	*p += strspn(*p, " ");
	if (!isdigit((u8) * *p))
		return -1;
	id = strtoul(*p, &end, 10);
	*p = end;
	return id > INT_MAX ? -1 : (int)id;
}

int kt_id_ranges_parse(kt_id_ranges *ranges, const char *list, const char *what, struct kt_err *err)
{
	const char *p = list;

	do {
		struct kt_id_range range;

		range.first = range.last = parse_id(&p);
		if (*p == '-') {
			p++;
			range.last = parse_id(&p);
		}
		if (range.first < 0 || range.last < range.first || !strchr(",: \n", *p))
			return kt_mistake(err, "'%s' is not a list of %ss; write it like 1,4-6",
					  list, what);
		if (kt_vec_push(ranges, range))
			return kt_nomem(err);
		p += strspn(p, ",: \n");
	} while (*p);
	return 0;
}

bool kt_id_ranges_hold(const kt_id_ranges *ranges, int id)
{
	kt_vec_for_each(ranges, range)
		if (id >= range->first && id <= range->last)
			return true;
	return !ranges->len;
}

int kt_limits_add_comms(struct kt_filter_limits *limits, const char *list, struct kt_err *err)
{
	do {
		size_t len = strcspn(list, ",");
		const char *name = kt_arena_dup(&limits->arena, list, len);

		if (!len)
			return kt_mistake(err,
					  "a task name is empty; write a list like sshd,kworker*");
		if (!name || kt_vec_push(&limits->comms, name))
			return kt_nomem(err);
		list += len;
	} while (*list++);
	return 0;
}

int kt_time_limit_parse(struct kt_time_limit *limit, const char *text, struct kt_err *err)
{
	const char *point = strchr(text, '.');
	bool whole;
	int rc;

	*limit = (struct kt_time_limit){ .set = true, .relative = *text == '+' };
	text += limit->relative;
	whole = *text && !text[strspn(text, "0123456789")];
	rc = kt_parse_time(text, &limit->ns, err);
	if (rc && !whole)
		return rc;
	if (rc)
		limit->ns = INT64_MAX; /* only a count of ticks is this large */
	limit->ticks = whole ? strtoull(text, NULL, 10) : limit->ns;
	if (point && !limit->relative && strlen(point + 1) == 6 && isdigit((u8)point[6]))
		limit->slack = NSEC_PER_USEC / 2;
	return 0;
}

static u64 resolve(const struct kt_filter_limits *limits, const struct kt_time_limit *limit)
{
	return (limits->in_ticks ? limit->ticks : limit->ns) +
	       (limit->relative ? limits->first_ts : 0);
}

u64 kt_limits_from(const struct kt_filter_limits *limits)
{
	return limits->from.set ? resolve(limits, &limits->from) : 0;
}

u64 kt_limits_to(const struct kt_filter_limits *limits)
{
	return limits->to.set ?
		       resolve(limits, &limits->to) + limits->to.slack - !!limits->to.slack :
		       UINT64_MAX;
}

bool kt_limits_pass_time(struct kt_filter_limits *limits, const struct kt_record *rec)
{
	if (!limits->started && rec->kind != KT_RECORD_EVENT)
		return !limits->from.set;
	if (!limits->started) {
		limits->started = true;
		limits->first_ts = rec->ts;
		limits->in_ticks = rec->trace->counts_ticks;
	}
	return rec->ts + limits->from.slack >= kt_limits_from(limits) &&
	       rec->ts <= kt_limits_to(limits);
}

/* The kernel keeps 15 bytes of a name. */
static bool comm_matches(const char *pattern, const char *comm)
{
	return kt_streq(pattern, comm) || fnmatch(pattern, comm, 0) == 0 ||
	       (strlen(comm) == 15 && kt_starts_with(pattern, comm));
}

bool kt_limits_pass_task(const struct kt_filter_limits *limits, const struct kt_record *rec)
{
	if (!kt_id_ranges_hold(&limits->pids, rec->tid) &&
	    !kt_id_ranges_hold(&limits->pids, kt_record_tgid(rec)))
		return false;
	kt_vec_for_each(&limits->comms, pattern)
		if (comm_matches(*pattern, kt_record_shown_comm(rec)))
			return true;
	return !limits->comms.len;
}

int kt_limits_check(const struct kt_filter_limits *limits, struct kt_err *err)
{
	if (!limits->started || !limits->to.set)
		return 0;
	if (kt_limits_to(limits) < limits->first_ts && !limits->in_ticks)
		return kt_mistake(err,
				  "--to is before the first event, at %" PRIu64 ".%06" PRIu64
				  "; give a timestamp, or a time since then such as +2s",
				  limits->first_ts / NSEC_PER_SEC,
				  limits->first_ts % NSEC_PER_SEC / NSEC_PER_USEC);
	if (kt_limits_from(limits) > kt_limits_to(limits))
		return kt_mistake(err, "--from is after --to, so nothing is selected");
	return 0;
}
