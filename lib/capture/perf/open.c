#include "capture/perf/open.h"

#include <linux/hw_breakpoint.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cgroup.h"

#define SPARE_FILES 8 /* for reading results and undoing the run */

void kt_perf_select(struct perf_event_attr *attr, const struct kt_counter *part)
{
	attr->type = part->type;
	attr->config = part->config;
	attr->config1 = part->config1;
	attr->config2 = part->config2;
}

static int leave_spare(int fd)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) || (rlim_t)fd + SPARE_FILES < files.rlim_cur)
		return fd;
	close(fd);
	return -EMFILE;
}

static int open_event(struct perf_event_attr *attr, int pid, int cpu, unsigned long flags)
{
	int fd;

	attr->size = sizeof(*attr);
	fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0)
		return leave_spare(fd);
	if (errno != EINVAL || !(attr->read_format & PERF_FORMAT_LOST))
		return errno == ENOENT || (errno == ENODEV && cpu <= 0) ? -EOPNOTSUPP : -errno;
	attr->read_format &=
		~(u64)PERF_FORMAT_LOST; /* an older kernel, which does not count them */
	return open_event(attr, pid, cpu, flags);
}

int kt_perf_event_open(struct perf_event_attr *attr, int pid, int cpu)
{
	return open_event(attr, pid, cpu, 0);
}

int kt_perf_event_open_in(struct perf_event_attr *attr, const char *cgroup, int cpu)
{
	KT_AUTO_CLOSE int folder = cgroup ? kt_cgroup_open(cgroup) : -1;

	if (!cgroup)
		return open_event(attr, -1, cpu, 0);
	return folder < 0 ? -EXDEV : open_event(attr, folder, cpu, PERF_FLAG_PID_CGROUP);
}

bool kt_perf_break_at(struct perf_event_attr *attr, u64 addr)
{
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->config = 0;
	attr->bp_type = HW_BREAKPOINT_X;
	attr->bp_addr = addr;
	attr->bp_len = sizeof(long);
	attr->sample_type |= PERF_SAMPLE_REGS_INTR;
	attr->sample_regs_intr = 1; /* the first in perf's order is %rax */
#ifdef __x86_64__
	return true;
#else
	return false; /* arm64 allows a task none in the kernel */
#endif
}

#define IDLE_EVENT                                                                    \
	((struct perf_event_attr){ PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, \
				   .disabled = 1 })

bool kt_perf_knows_cgroup(const char *cgroup)
{
	KT_AUTO_CLOSE int fd = kt_perf_event_open_in(&IDLE_EVENT, cgroup, sched_getcpu());

	return fd != -EOPNOTSUPP && fd != -EBADF;
}

bool kt_perf_is_open_to_us(void)
{
	KT_AUTO_CLOSE int fd = kt_perf_event_open(&IDLE_EVENT, -1, sched_getcpu());

	return fd >= 0;
}

void kt_perf_anchor(struct perf_event_attr *attr)
{
	attr->inherit = 1;
	attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_TID;
}

bool kt_perf_can_anchor(void)
{
	struct perf_event_attr attr = IDLE_EVENT;
	KT_AUTO_CLOSE int fd = -1;

	kt_perf_anchor(&attr);
	fd = kt_perf_event_open(&attr, 0, -1);
	return fd >= 0;
}

const char *kt_perf_advice(int rc)
{
	switch (-rc) {
	case EACCES:
	case EPERM:
		return "run as root, or lower kernel.perf_event_paranoid; in a container, allow perf_event_open and CAP_PERFMON";
	case EOPNOTSUPP:
		return "most virtual machines have no hardware counters unless the host passes them through, but cpu-clock works everywhere";
	case EXDEV:
		return "enable any controller in the root's cgroup.subtree_control, or attach with -x and --children";
	case ENOSPC:
		return "a CPU has only a few watchpoints, four on x86, and a debugger may hold some";
	case ENOSYS:
		return "use a kernel with CONFIG_PERF_EVENTS";
	case EMFILE:
		return "each event takes a descriptor for each thread and CPU, so ask for fewer, or raise the limit with 'ulimit -n'";
	case EINVAL:
		return "check the filter, and that any rate is under kernel.perf_event_max_sample_rate";
	default:
		return "'ktrace doctor' shows what works here";
	}
}

int kt_perf_fail(struct kt_err *err, int rc, const char *label)
{
	return kt_fail(err, rc, "cannot open %s through perf: %s; %s", label,
		       rc == -EOPNOTSUPP ? "this machine lacks it" :
		       rc == -EXDEV	 ? "it does not know the cgroup" :
					   strerror(-rc),
		       kt_perf_advice(rc));
}
