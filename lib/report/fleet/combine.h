/*
 * One document from those of several hosts. Their values become the table "hosts". Each table
 * gains a host column, and is followed by KEY_total, which has a row for each key that means the
 * same everywhere. What cannot be known from the parts, such as a median, is empty there.
 */
#ifndef KT_FLEET_COMBINE_H
#define KT_FLEET_COMBINE_H

#include "report/doc/table.h"

struct kt_host_doc {
	const char *host;
	const struct kt_doc *doc; /* NULL if it gave none */
	const char *failure;	  /* NULL if all went well */
};

struct kt_combining {
	const char *sort;   /* the column that totals go by; NULL for their weight */
	size_t top;	    /* rows to keep of each host, and of a total; 0 for all */
	const char *suffix; /* if set, no totals are made, and the tables' keys end in it */
};

/* Adds to @doc. Doubts are left to the caller. */
void kt_doc_combine(const struct kt_host_doc *parts, size_t count, const struct kt_combining *how,
		    struct kt_doc *doc);

/* Inside the folder: adds the total of @table, whose first column is the host. */
void kt_add_total(const struct kt_table *table, const struct kt_combining *how);
/* Adds the total of each column of the table of hosts as a value. */
void kt_add_total_values(const struct kt_table *hosts, struct kt_doc *doc);

#endif
