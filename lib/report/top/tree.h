/* Arranges the rows of a table of processes by parent. */
#ifndef KT_TOP_TREE_H
#define KT_TOP_TREE_H

#include "report/doc/table.h"

/* Goes by the columns "pid" and "ppid", and indents "comm". Returns 0 or -ENOMEM. */
int kt_table_nest_processes(struct kt_table *table);

#endif
