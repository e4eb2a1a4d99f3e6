/* What a profile should weigh, as the user asked, and the plan for that. */
#ifndef KT_PROFILE_REQUEST_H
#define KT_PROFILE_REQUEST_H

#include "report/profile/profile.h"
#include "session/session.h"

/* Zeroes are defaults. */
struct kt_profile_request {
	kt_strings events;
	const char *filter;
	u64 frequency, period, stack_bytes;
	bool cpu, off_cpu, wall;
};

enum kt_profile_mode kt_profile_mode_of(const struct kt_profile_request *request);
int kt_profile_check(const struct kt_profile_request *request, struct kt_session *session);
int kt_profile_plan(const struct kt_profile_request *request, struct kt_plan *plan,
		    struct kt_profile_setup *setup, struct kt_err *err);

#endif
