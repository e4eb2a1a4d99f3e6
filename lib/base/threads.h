/* Helper threads for work that can be split. */
#ifndef KT_THREADS_H
#define KT_THREADS_H

#include <pthread.h>

#include "base/base.h"

/* Starts one that takes no signals. Returns 0 or -errno. */
int kt_start_thread(pthread_t *thread, void *(*fn)(void *arg), void *arg);
/*
 * Starts a thread for each CPU that the process may use beyond the first, up to @max, and returns
 * how many that came to. Signals stay with the caller's thread.
 */
size_t kt_start_helpers(pthread_t *threads, size_t max, void *(*fn)(void *arg), void *arg);

#endif
