/* What several layers ask of /proc. */
#ifndef KT_PROC_H
#define KT_PROC_H

/*
 * The id under which /proc shows the program, mappings and root of process @pid. That is another
 * thread's once the main thread has ended, and @pid if there is none.
 */
int kt_live_thread(int pid);

#endif
