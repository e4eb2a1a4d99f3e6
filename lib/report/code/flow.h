/* How often each instruction ran, estimated from where the time went. */
#ifndef KT_CODE_FLOW_H
#define KT_CODE_FLOW_H

#include "report/code/body.h"

/*
 * For each step of @body a figure, in units of weight, that is in proportion to how often it ran;
 * negative for padding. NULL if memory runs out. Free it.
 */
double *kt_flow_estimate(const struct kt_body *body);

#endif
