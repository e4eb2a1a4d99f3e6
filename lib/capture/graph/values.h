/* A call's arguments and result, as text. */
#ifndef KT_CAPTURE_GRAPH_VALUES_H
#define KT_CAPTURE_GRAPH_VALUES_H

#include "plan/calls/calls.h"
#include "trace/record.h"

struct kt_value_fields {
	const struct kt_field *numbers[KT_CALL_ARGS], *strings[KT_CALL_STRINGS], *result;
};

void kt_value_fields_bind(struct kt_value_fields *fields, const struct kt_event *event);
/* These append nothing where there is nothing to show. */
void kt_called_arguments(const struct kt_called *function, const struct kt_value_fields *fields,
			 const struct kt_record *entry, struct kt_buf *out);
void kt_called_result(const struct kt_called *function, u64 value, struct kt_buf *out);

#endif
