/* HotSpot writes its map only when it is asked, whole each time. */
#ifndef KT_JIT_JVM_H
#define KT_JIT_JVM_H

#include "base/base.h"

bool kt_is_jvm(int pid);
/* Runs jcmd, no sooner than @not_before. -ESRCH if the process ends first. */
int kt_jvm_write_map(int pid, u64 not_before, struct kt_err *err);

#endif
