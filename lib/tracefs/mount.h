/*
 * For this folder alone. libtracefs has one tracing directory for the whole process, so all open
 * kt_tracefs share one mount, which is held from the first to the last.
 */
#ifndef KT_TRACEFS_MOUNT_H
#define KT_TRACEFS_MOUNT_H

#include <tracefs.h>

#include "tracefs/fs.h"

/*
 * The instance at @dir, or NULL with errno set. libtracefs opens files without O_CLOEXEC, so for
 * as long as any thread has one of these, no other can fork.
 */
struct tracefs_instance *kt_instance_get(const char *dir);
void kt_instance_put(struct tracefs_instance **instance);

#define KT_AUTO_INSTANCE KT_CLEANUP(kt_instance_put)

#endif
