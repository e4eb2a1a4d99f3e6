#include "capture/perf/open.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SPARE_FILES 8 /* for reading results and undoing the run */

static int leave_spare(int fd)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) || (rlim_t)fd + SPARE_FILES < files.rlim_cur)
		return fd;
	close(fd);
	return -EMFILE;
}

int kt_perf_event_open(struct perf_event_attr *attr, int pid, int cpu)
{
	int fd;

	attr->size = sizeof(*attr);
	fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0)
		return leave_spare(fd);
	if (errno != EINVAL || !(attr->read_format & PERF_FORMAT_LOST))
		return errno == ENOENT || (errno == ENODEV && cpu <= 0) ? -EOPNOTSUPP : -errno;
	attr->read_format &=
		~(u64)PERF_FORMAT_LOST; /* an older kernel, which does not count them */
	return kt_perf_event_open(attr, pid, cpu);
}

const char *kt_perf_advice(int rc)
{
	switch (-rc) {
	case EACCES:
	case EPERM:
		return "run as root, or lower kernel.perf_event_paranoid; in a container, allow perf_event_open and CAP_PERFMON";
	case EOPNOTSUPP:
		return "most virtual machines have no hardware counters unless the host passes them through, but cpu-clock works everywhere";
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
		       rc == -EOPNOTSUPP ? "this machine lacks it" : strerror(-rc),
		       kt_perf_advice(rc));
}
