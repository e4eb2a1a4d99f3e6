/* What can be traced, as tables. */
#ifndef KT_REPORT_LISTING_H
#define KT_REPORT_LISTING_H

#include "report/doc/table.h"
#include "session/listing.h"

/* Adds a table for each kind of thing that kt_list() finds; in text, for each area of scripts. */
int kt_list_tables(struct kt_plan *plan, struct kt_listing listing, enum kt_format format,
		   struct kt_doc *doc, struct kt_err *err);

#endif
