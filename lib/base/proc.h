/* What several layers ask of /proc. */
#ifndef KT_PROC_H
#define KT_PROC_H

#include "base/buf.h"

/* The file of /proc/@tid that @fmt names, which is kept in @text; "" if it cannot be read. */
char *kt_proc_read(struct kt_buf *text, int tid, const char *fmt, ...) KT_PRINTF(3, 4);
/* What follows @key and any blanks, where that starts a line of @text; "" if it does not. */
const char *kt_proc_field(const char *text, const char *key);

/*
 * The id under which /proc shows the program, mappings and root of process @pid. That is another
 * thread's once the main thread has ended, and @pid if there is none.
 */
int kt_live_thread(int pid);

#endif
