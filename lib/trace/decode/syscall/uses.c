/* What each argument points to, and the arguments whose kind depends on another. */
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "trace/decode/syscall/names.h"
#include "trace/decode/syscall/shapes.h"

/* clang-format off */
#define USE(call, arg, access, extent, shape, ...) \
	{ #call, arg, access, KT_EXTENT_##extent, &kt_shape_##shape, __VA_ARGS__ }
#define IN(call, arg, ...) USE(call, arg, KT_READS, __VA_ARGS__)
#define OUT(call, arg, ...) USE(call, arg, KT_WRITES, __VA_ARGS__)
#define BOTH(call, arg, ...) USE(call, arg, KT_READS | KT_WRITES | KT_EARLY, __VA_ARGS__)
#define EARLY(call, arg, ...) USE(call, arg, KT_READS | KT_EARLY, __VA_ARGS__)
#define REAPED(call, arg, ...) USE(call, arg, KT_WRITES | KT_IF_NONZERO, __VA_ARGS__)
#define KIND(call, arg, name, ...) \
	{ #call, arg, 0, KT_EXTENT_VALUE, &(const struct kt_arg_shape){ .kind = KT_ARG_##name }, \
	  __VA_ARGS__ }

#define IF(arg, wanted) .key = (arg), .mask = ~0U, .value = (wanted)
#define IF_FUTEX(op) .key = 1, .mask = 0x7f, .value = (op)

#define PEER(call, arg, length) OUT(call, arg, POINTED, sockaddr), BOTH(call, length, BOXED, int)
#define SETS(call) \
	BOTH(call, 1, BITS, fd_set), BOTH(call, 2, BITS, fd_set), BOTH(call, 3, BITS, fd_set)
#define OPTIONS(call) \
	KIND(call, 2, SOCK_OPTION, IF(1, SOL_SOCKET)), KIND(call, 2, IP_OPTION, IF(1, SOL_IP)), \
	KIND(call, 2, TCP_OPTION, IF(1, IPPROTO_TCP)), KIND(call, 2, IPV6_OPTION, IF(1, SOL_IPV6))

const struct kt_use kt_uses[] = {
	PEER(accept, 1, 2),
	PEER(accept4, 1, 2),
	IN(bind, 1, NEXT, sockaddr),
	OUT(clock_getres, 1, ONE, timespec),
	OUT(clock_gettime, 1, ONE, timespec),
	EARLY(clock_nanosleep, 2, ONE, timespec),
	IN(clock_settime, 1, ONE, timespec),
	IN(clone3, 0, ONE, clone_args),
	EARLY(connect, 1, NEXT, sockaddr),
	IN(epoll_ctl, 3, ONE, epoll_event),
	OUT(epoll_pwait, 1, RESULT, epoll_event), IN(epoll_pwait, 4, ONE, sigset),
	OUT(epoll_pwait2, 1, RESULT, epoll_event), IN(epoll_pwait2, 3, ONE, timespec),
	IN(epoll_pwait2, 4, ONE, sigset),
	OUT(epoll_wait, 1, RESULT, epoll_event),
	KIND(fcntl, 2, OPEN_FLAGS, IF(1, F_SETFL)), KIND(fcntl, 2, CLOSE_ON_EXEC, IF(1, F_SETFD)),
	KIND(fcntl, 2, INT, IF(1, F_DUPFD)), KIND(fcntl, 2, INT, IF(1, F_DUPFD_CLOEXEC)),
	KIND(fcntl, 2, INT, IF(1, F_SETPIPE_SZ)), KIND(fcntl, 2, INT, IF(1, F_SETOWN)),
	IN(fcntl, 2, ONE, flock, IF(1, F_SETLK)), IN(fcntl, 2, ONE, flock, IF(1, F_SETLKW)),
	IN(fcntl, 2, ONE, flock, IF(1, F_OFD_SETLK)), IN(fcntl, 2, ONE, flock, IF(1, F_OFD_SETLKW)),
	OUT(fcntl, 2, ONE, flock, IF(1, F_GETLK)), OUT(fcntl, 2, ONE, flock, IF(1, F_OFD_GETLK)),
	OUT(fgetxattr, 2, NEXT, data),
	IN(fsetxattr, 2, NEXT, data),
	OUT(fstat, 1, ONE, stat),
	OUT(fstatfs, 1, ONE, statfs),
	IN(futex, 3, ONE, timespec, IF_FUTEX(FUTEX_WAIT)),
	IN(futex, 3, ONE, timespec, IF_FUTEX(FUTEX_WAIT_BITSET)),
	IN(futex, 3, ONE, timespec, IF_FUTEX(FUTEX_LOCK_PI)),
	KIND(futex, 5, FUTEX_BITS, IF_FUTEX(FUTEX_WAIT_BITSET)),
	KIND(futex, 5, FUTEX_BITS, IF_FUTEX(FUTEX_WAKE_BITSET)),
	IN(futimesat, 2, PAIR, timeval),
	OUT(getcwd, 0, RESULT, text),
	OUT(getitimer, 1, ONE, itimerval),
	PEER(getpeername, 1, 2),
	OUT(getrandom, 0, NEXT, random),
	OUT(getresgid, 0, BOXED, int), OUT(getresgid, 1, BOXED, int), OUT(getresgid, 2, BOXED, int),
	OUT(getresuid, 0, BOXED, int), OUT(getresuid, 1, BOXED, int), OUT(getresuid, 2, BOXED, int),
	OUT(getrlimit, 1, ONE, rlimit),
	OUT(getrusage, 1, ONE, rusage),
	PEER(getsockname, 1, 2),
	OPTIONS(getsockopt), OUT(getsockopt, 3, POINTED, option), BOTH(getsockopt, 4, BOXED, int),
	OUT(gettimeofday, 0, ONE, timeval),
	OUT(getxattr, 2, NEXT, data),
	IN(io_getevents, 4, ONE, timespec),
	OUT(ioctl, 2, ONE, termios, IF(1, TCGETS)), IN(ioctl, 2, ONE, termios, IF(1, TCSETS)),
	IN(ioctl, 2, ONE, termios, IF(1, TCSETSW)), IN(ioctl, 2, ONE, termios, IF(1, TCSETSF)),
	OUT(ioctl, 2, ONE, winsize, IF(1, TIOCGWINSZ)), IN(ioctl, 2, ONE, winsize, IF(1, TIOCSWINSZ)),
	OUT(ioctl, 2, BOXED, int, IF(1, TIOCGPGRP)), IN(ioctl, 2, BOXED, int, IF(1, TIOCSPGRP)),
	OUT(ioctl, 2, BOXED, int, IF(1, TIOCGPTN)), IN(ioctl, 2, BOXED, int, IF(1, TIOCSPTLCK)),
	OUT(ioctl, 2, BOXED, int, IF(1, FIONREAD)), OUT(ioctl, 2, BOXED, int, IF(1, TIOCOUTQ)),
	IN(ioctl, 2, BOXED, int, IF(1, FIONBIO)), IN(ioctl, 2, BOXED, int, IF(1, FIOASYNC)),
	KIND(ioctl, 2, NONE, IF(1, FIOCLEX)), KIND(ioctl, 2, NONE, IF(1, FIONCLEX)),
	OUT(lgetxattr, 2, NEXT, data),
	IN(lsetxattr, 2, NEXT, data),
	OUT(lstat, 1, ONE, stat),
	KIND(mmap, 5, HEX64),
	EARLY(nanosleep, 0, ONE, timespec),
	OUT(newfstatat, 2, ONE, stat),
	IN(openat2, 2, ONE, open_how),
	OUT(pipe, 0, PAIR, fd),
	OUT(pipe2, 0, PAIR, fd),
	IN(poll, 0, NEXT, pollfd),
	IN(ppoll, 0, NEXT, pollfd), BOTH(ppoll, 2, ONE, timespec), IN(ppoll, 3, ONE, sigset),
	IN(prctl, 1, ONE, comm, IF(0, PR_SET_NAME)), OUT(prctl, 1, ONE, comm, IF(0, PR_GET_NAME)),
	KIND(prctl, 2, NONE, IF(0, PR_SET_NAME)), KIND(prctl, 2, NONE, IF(0, PR_GET_NAME)),
	OUT(pread64, 1, NEXT, data),
	OUT(preadv, 1, NEXT, iovec), KIND(preadv, 4, NONE),
	OUT(preadv2, 1, NEXT, iovec),
	IN(prlimit64, 2, ONE, rlimit), OUT(prlimit64, 3, ONE, rlimit),
	SETS(pselect6), BOTH(pselect6, 4, ONE, timespec), IN(pselect6, 5, ONE, select_mask),
	IN(pwrite64, 1, NEXT, data),
	IN(pwritev, 1, NEXT, iovec), KIND(pwritev, 4, NONE),
	IN(pwritev2, 1, NEXT, iovec),
	OUT(read, 1, NEXT, data),
	OUT(readlink, 1, NEXT, data),
	OUT(readlinkat, 2, NEXT, data),
	OUT(readv, 1, NEXT, iovec),
	OUT(recvfrom, 1, NEXT, data), PEER(recvfrom, 4, 5),
	EARLY(recvmmsg, 4, ONE, timespec),
	OUT(recvmsg, 1, ONE, msghdr),
	IN(rt_sigaction, 1, ONE, sigaction), OUT(rt_sigaction, 2, ONE, sigaction),
	OUT(rt_sigpending, 0, ONE, sigset),
	IN(rt_sigprocmask, 1, ONE, sigset), OUT(rt_sigprocmask, 2, ONE, sigset),
	IN(rt_sigsuspend, 0, ONE, sigset),
	IN(rt_sigtimedwait, 0, ONE, sigset), IN(rt_sigtimedwait, 2, ONE, timespec),
	OUT(sched_getaffinity, 2, RESULT, cpu_set),
	SETS(select), BOTH(select, 4, ONE, timeval),
	IN(semtimedop, 3, ONE, timespec),
	BOTH(sendfile, 2, BOXED, long),
	IN(sendmsg, 1, ONE, msghdr),
	IN(sendto, 1, NEXT, data), IN(sendto, 4, NEXT, sockaddr),
	IN(setdomainname, 0, NEXT, data),
	IN(sethostname, 0, NEXT, data),
	IN(setitimer, 1, ONE, itimerval), OUT(setitimer, 2, ONE, itimerval),
	IN(setrlimit, 1, ONE, rlimit),
	OPTIONS(setsockopt), IN(setsockopt, 3, NEXT, option),
	IN(settimeofday, 0, ONE, timeval),
	IN(setxattr, 2, NEXT, data),
	IN(sigaltstack, 0, ONE, sigstack), OUT(sigaltstack, 1, ONE, sigstack),
	IN(signalfd, 1, ONE, sigset),
	IN(signalfd4, 1, ONE, sigset),
	KIND(socket, 2, IP_PROTOCOL, IF(0, AF_INET)), KIND(socket, 2, IP_PROTOCOL, IF(0, AF_INET6)),
	KIND(socket, 2, NETLINK_PROTOCOL, IF(0, AF_NETLINK)),
	OUT(socketpair, 3, PAIR, fd),
	OUT(stat, 1, ONE, stat),
	OUT(statfs, 1, ONE, statfs),
	KIND(statx, 2, STATX_FLAGS), OUT(statx, 4, ONE, statx),
	OUT(sysinfo, 0, ONE, sysinfo),
	OUT(timer_gettime, 1, ONE, itimerspec),
	IN(timer_settime, 2, ONE, itimerspec), OUT(timer_settime, 3, ONE, itimerspec),
	OUT(timerfd_gettime, 1, ONE, itimerspec),
	IN(timerfd_settime, 2, ONE, itimerspec), OUT(timerfd_settime, 3, ONE, itimerspec),
	OUT(uname, 0, ONE, utsname),
	IN(utime, 1, PAIR, long),
	IN(utimensat, 2, PAIR, timespec),
	IN(utimes, 1, PAIR, timeval),
	REAPED(wait4, 1, BOXED, wait_status), REAPED(wait4, 3, ONE, rusage),
	OUT(waitid, 2, ONE, siginfo),
	IN(write, 1, NEXT, data),
	IN(writev, 1, NEXT, iovec),
};
/* clang-format on */

const size_t kt_nr_uses = ARRAY_SIZE(kt_uses);

/* By a call's index. Filled once, and constant from then on. */
static struct {
	u16 first, end;
} by_call[KT_SYSCALL_LIMIT];

static void index_uses(void)
{
	for (size_t i = 0; i < kt_nr_uses; i++) {
		size_t index = kt_syscall_index(kt_syscall_by_name(kt_uses[i].call));

		if (!by_call[index].end)
			by_call[index].first = (u16)i;
		by_call[index].end = (u16)(i + 1);
	}
}

const struct kt_use *kt_use_of(const struct kt_syscall *call, const u64 *args, unsigned int index)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct kt_use *end;

	if (!call)
		return NULL;
	pthread_once(&once, index_uses);
	end = kt_uses + by_call[kt_syscall_index(call)].end;
	for (const struct kt_use *use = kt_uses + by_call[kt_syscall_index(call)].first; use < end;
	     use++)
		if (use->arg == index && (args[use->key] & use->mask) == use->value)
			return use;
	return NULL;
}
