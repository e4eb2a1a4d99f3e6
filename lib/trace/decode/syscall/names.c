/*
 * The names of flags and constants. x86-64 and arm64 agree on all of these values but four of
 * open's, so the C library's definitions serve for both; a number stands where they may not.
 */
#include "trace/decode/syscall/names.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/futex.h>
#include <linux/kcmp.h>
#include <linux/magic.h>
#include <linux/membarrier.h>
#include <linux/mempolicy.h>
#include <linux/netlink.h>
#include <linux/openat2.h>
#include <linux/reboot.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

struct name {
	u32 value;
	const char *text; /* NULL in the row that ends a table */
};

/* clang-format off */
#define N(name) { (u32)(name), #name }
#define NAMES(table, ...) static const struct name table[] = { __VA_ARGS__, { 0 } }

NAMES(open_modes, N(O_RDONLY), N(O_WRONLY), N(O_RDWR), { 3, "O_ACCMODE" });
NAMES(open_flags, N(O_CREAT), N(O_EXCL), N(O_NOCTTY), N(O_TRUNC), N(O_APPEND), N(O_NONBLOCK),
      N(O_SYNC), N(O_DSYNC), { 040000, "O_DIRECT" }, { 0100000, "O_LARGEFILE" },
      { 0400000, "O_NOFOLLOW" }, N(O_NOATIME), N(O_CLOEXEC), N(O_PATH), { 020200000, "O_TMPFILE" },
      { 0200000, "O_DIRECTORY" }, N(O_ASYNC));
NAMES(sock_flags, N(SOCK_CLOEXEC), N(SOCK_NONBLOCK));
NAMES(epoll_flags, N(EPOLL_CLOEXEC));
NAMES(eventfd_flags, N(EFD_SEMAPHORE), N(EFD_CLOEXEC), N(EFD_NONBLOCK));
NAMES(inotify_flags, N(IN_NONBLOCK), N(IN_CLOEXEC));
NAMES(signalfd_flags, N(SFD_CLOEXEC), N(SFD_NONBLOCK));
NAMES(timerfd_flags, N(TFD_CLOEXEC), N(TFD_NONBLOCK));
NAMES(access_modes, N(R_OK), N(W_OK), N(X_OK));
NAMES(access_flags, N(AT_SYMLINK_NOFOLLOW), N(AT_EACCESS), N(AT_EMPTY_PATH));
NAMES(at_flags, N(AT_STATX_FORCE_SYNC), N(AT_STATX_DONT_SYNC), N(AT_SYMLINK_NOFOLLOW),
      N(AT_SYMLINK_FOLLOW), N(AT_NO_AUTOMOUNT), N(AT_EMPTY_PATH), N(AT_RECURSIVE));
NAMES(unlink_flags, N(AT_REMOVEDIR));
NAMES(rename_flags, N(RENAME_NOREPLACE), N(RENAME_EXCHANGE), N(RENAME_WHITEOUT));
NAMES(statx_mask, { 0xfff, "STATX_ALL" }, N(STATX_BASIC_STATS), N(STATX_TYPE), N(STATX_MODE),
      N(STATX_NLINK), N(STATX_UID), N(STATX_GID), N(STATX_ATIME), N(STATX_MTIME), N(STATX_CTIME),
      N(STATX_INO), N(STATX_SIZE), N(STATX_BLOCKS), N(STATX_BTIME), { 0x1000, "STATX_MNT_ID" },
      { 0x2000, "STATX_DIOALIGN" });
NAMES(node_types, N(S_IFREG), N(S_IFDIR), N(S_IFCHR), N(S_IFBLK), N(S_IFIFO), N(S_IFLNK),
      N(S_IFSOCK));
NAMES(protections, N(PROT_READ), N(PROT_WRITE), N(PROT_EXEC), N(PROT_GROWSDOWN), N(PROT_GROWSUP));
NAMES(map_types, N(MAP_SHARED), N(MAP_PRIVATE), N(MAP_SHARED_VALIDATE));
NAMES(map_flags, N(MAP_FIXED), N(MAP_ANONYMOUS), { 0x40, "MAP_32BIT" }, N(MAP_NORESERVE),
      N(MAP_POPULATE), N(MAP_NONBLOCK), N(MAP_GROWSDOWN), N(MAP_DENYWRITE), N(MAP_EXECUTABLE),
      N(MAP_LOCKED), N(MAP_STACK), N(MAP_HUGETLB), N(MAP_SYNC), N(MAP_FIXED_NOREPLACE));
NAMES(mremap_flags, N(MREMAP_MAYMOVE), N(MREMAP_FIXED), { 4, "MREMAP_DONTUNMAP" });
NAMES(msync_flags, N(MS_ASYNC), N(MS_INVALIDATE), N(MS_SYNC));
NAMES(mlock_flags, N(MCL_CURRENT), N(MCL_FUTURE), N(MCL_ONFAULT));
NAMES(madvice, N(MADV_NORMAL), N(MADV_RANDOM), N(MADV_SEQUENTIAL), N(MADV_WILLNEED),
      N(MADV_DONTNEED), N(MADV_FREE), N(MADV_REMOVE), N(MADV_DONTFORK), N(MADV_DOFORK),
      N(MADV_MERGEABLE), N(MADV_UNMERGEABLE), N(MADV_HUGEPAGE), N(MADV_NOHUGEPAGE),
      N(MADV_DONTDUMP), N(MADV_DODUMP), N(MADV_WIPEONFORK), N(MADV_KEEPONFORK), N(MADV_COLD),
      N(MADV_PAGEOUT), { 22, "MADV_POPULATE_READ" }, { 23, "MADV_POPULATE_WRITE" },
      { 25, "MADV_COLLAPSE" });
NAMES(fadvice, N(POSIX_FADV_NORMAL), N(POSIX_FADV_RANDOM), N(POSIX_FADV_SEQUENTIAL),
      N(POSIX_FADV_WILLNEED), N(POSIX_FADV_DONTNEED), N(POSIX_FADV_NOREUSE));
NAMES(whences, N(SEEK_SET), N(SEEK_CUR), N(SEEK_END), N(SEEK_DATA), N(SEEK_HOLE));
NAMES(fcntls, N(F_DUPFD), N(F_GETFD), N(F_SETFD), N(F_GETFL), N(F_SETFL), N(F_GETLK), N(F_SETLK),
      N(F_SETLKW), N(F_SETOWN), N(F_GETOWN), N(F_SETSIG), N(F_GETSIG), N(F_SETOWN_EX),
      N(F_GETOWN_EX), N(F_OFD_GETLK), N(F_OFD_SETLK), N(F_OFD_SETLKW), N(F_SETLEASE),
      N(F_GETLEASE), N(F_NOTIFY), N(F_DUPFD_CLOEXEC), N(F_SETPIPE_SZ), N(F_GETPIPE_SZ),
      N(F_ADD_SEALS), N(F_GET_SEALS));
NAMES(lock_flags, N(LOCK_SH), N(LOCK_EX), N(LOCK_NB), N(LOCK_UN));
NAMES(ioctls, N(TCGETS), N(TCSETS), N(TCSETSW), N(TCSETSF), N(TCSBRK), N(TCXONC), N(TCFLSH),
      N(TIOCSCTTY), N(TIOCGPGRP), N(TIOCSPGRP), N(TIOCOUTQ), N(TIOCGWINSZ), N(TIOCSWINSZ),
      N(TIOCNOTTY), N(TIOCGSID), N(TIOCGPTN), N(TIOCSPTLCK), N(TIOCGPTPEER), N(FIONREAD),
      N(FIONBIO), N(FIONCLEX), N(FIOCLEX), N(FIOASYNC), N(SIOCGIFNAME), N(SIOCGIFCONF),
      N(SIOCGIFFLAGS), N(SIOCSIFFLAGS), N(SIOCGIFADDR), N(SIOCGIFMTU), N(SIOCGIFHWADDR),
      N(SIOCGIFINDEX), { 0x40049409, "FICLONE" }, { 0x80086601, "FS_IOC_GETFLAGS" },
      { 0xc020660b, "FS_IOC_FIEMAP" }, { 0x80081272, "BLKGETSIZE64" });
NAMES(futex_ops, N(FUTEX_WAIT), N(FUTEX_WAKE), N(FUTEX_REQUEUE), N(FUTEX_CMP_REQUEUE),
      N(FUTEX_WAKE_OP), N(FUTEX_LOCK_PI), N(FUTEX_UNLOCK_PI), N(FUTEX_TRYLOCK_PI),
      N(FUTEX_WAIT_BITSET), N(FUTEX_WAKE_BITSET), N(FUTEX_WAIT_REQUEUE_PI),
      N(FUTEX_CMP_REQUEUE_PI), { 13, "FUTEX_LOCK_PI2" });
NAMES(clone_flags, N(CLONE_VM), N(CLONE_FS), N(CLONE_FILES), N(CLONE_SIGHAND), N(CLONE_PIDFD),
      N(CLONE_PTRACE), N(CLONE_VFORK), N(CLONE_PARENT), N(CLONE_THREAD), N(CLONE_NEWNS),
      N(CLONE_SYSVSEM), N(CLONE_SETTLS), N(CLONE_PARENT_SETTID), N(CLONE_CHILD_CLEARTID),
      N(CLONE_UNTRACED), N(CLONE_CHILD_SETTID), N(CLONE_NEWCGROUP), N(CLONE_NEWUTS),
      N(CLONE_NEWIPC), N(CLONE_NEWUSER), N(CLONE_NEWPID), N(CLONE_NEWNET),
      { 0x80000000, "CLONE_IO" });
NAMES(wait_flags, N(WNOHANG), N(WEXITED), N(WSTOPPED), N(WCONTINUED), N(WNOWAIT), N(__WCLONE),
      N(__WALL), N(__WNOTHREAD));
NAMES(wait_ids, N(P_ALL), N(P_PID), N(P_PGID), { 3, "P_PIDFD" });
NAMES(sigmask_hows, N(SIG_BLOCK), N(SIG_UNBLOCK), N(SIG_SETMASK));
NAMES(families, N(AF_UNSPEC), N(AF_UNIX), N(AF_INET), N(AF_INET6), N(AF_NETLINK), N(AF_PACKET),
      N(AF_KEY), N(AF_BRIDGE), N(AF_CAN), N(AF_TIPC), N(AF_BLUETOOTH), N(AF_ALG), N(AF_VSOCK),
      N(AF_XDP));
NAMES(sock_types, N(SOCK_STREAM), N(SOCK_DGRAM), N(SOCK_RAW), N(SOCK_RDM), N(SOCK_SEQPACKET),
      N(SOCK_DCCP), N(SOCK_PACKET));
NAMES(sock_levels, { 0, "SOL_IP" }, N(SOL_SOCKET), { 6, "SOL_TCP" }, { 17, "SOL_UDP" },
      { 41, "SOL_IPV6" }, N(SOL_RAW), N(SOL_PACKET), N(SOL_NETLINK), N(SOL_TLS));
NAMES(sock_options, N(SO_DEBUG), N(SO_REUSEADDR), N(SO_TYPE), N(SO_ERROR), N(SO_DONTROUTE),
      N(SO_BROADCAST), N(SO_SNDBUF), N(SO_RCVBUF), N(SO_KEEPALIVE), N(SO_OOBINLINE),
      N(SO_PRIORITY), N(SO_LINGER), N(SO_REUSEPORT), N(SO_PASSCRED), N(SO_PEERCRED),
      N(SO_RCVLOWAT), N(SO_SNDLOWAT), N(SO_RCVTIMEO), N(SO_SNDTIMEO), N(SO_BINDTODEVICE),
      N(SO_ATTACH_FILTER), N(SO_TIMESTAMP), N(SO_ACCEPTCONN), N(SO_PEERSEC), N(SO_SNDBUFFORCE),
      N(SO_RCVBUFFORCE), N(SO_MARK), N(SO_PROTOCOL), N(SO_DOMAIN));
NAMES(msg_flags, N(MSG_OOB), N(MSG_PEEK), N(MSG_DONTROUTE), N(MSG_CTRUNC), N(MSG_TRUNC),
      N(MSG_DONTWAIT), N(MSG_EOR), N(MSG_WAITALL), N(MSG_CONFIRM), N(MSG_ERRQUEUE),
      N(MSG_NOSIGNAL), N(MSG_MORE), N(MSG_WAITFORONE), N(MSG_ZEROCOPY), N(MSG_FASTOPEN),
      N(MSG_CMSG_CLOEXEC));
NAMES(shutdowns, N(SHUT_RD), N(SHUT_WR), N(SHUT_RDWR));
NAMES(epoll_ops, N(EPOLL_CTL_ADD), N(EPOLL_CTL_DEL), N(EPOLL_CTL_MOD));
NAMES(rlimits, N(RLIMIT_CPU), N(RLIMIT_FSIZE), N(RLIMIT_DATA), N(RLIMIT_STACK), N(RLIMIT_CORE),
      N(RLIMIT_RSS), N(RLIMIT_NPROC), N(RLIMIT_NOFILE), N(RLIMIT_MEMLOCK), N(RLIMIT_AS),
      N(RLIMIT_LOCKS), N(RLIMIT_SIGPENDING), N(RLIMIT_MSGQUEUE), N(RLIMIT_NICE), N(RLIMIT_RTPRIO),
      N(RLIMIT_RTTIME));
NAMES(rusages, N(RUSAGE_SELF), N(RUSAGE_CHILDREN), N(RUSAGE_THREAD));
NAMES(priorities, N(PRIO_PROCESS), N(PRIO_PGRP), N(PRIO_USER));
NAMES(itimers, N(ITIMER_REAL), N(ITIMER_VIRTUAL), N(ITIMER_PROF));
NAMES(timer_flags, N(TIMER_ABSTIME));
NAMES(clocks, N(CLOCK_REALTIME), N(CLOCK_MONOTONIC), N(CLOCK_PROCESS_CPUTIME_ID),
      N(CLOCK_THREAD_CPUTIME_ID), N(CLOCK_MONOTONIC_RAW), N(CLOCK_REALTIME_COARSE),
      N(CLOCK_MONOTONIC_COARSE), N(CLOCK_BOOTTIME), N(CLOCK_REALTIME_ALARM),
      N(CLOCK_BOOTTIME_ALARM), N(CLOCK_TAI));
NAMES(policies, N(SCHED_OTHER), N(SCHED_FIFO), N(SCHED_RR), N(SCHED_BATCH), N(SCHED_IDLE),
      N(SCHED_DEADLINE));
NAMES(policy_flags, N(SCHED_RESET_ON_FORK));
NAMES(prctls, N(PR_SET_PDEATHSIG), N(PR_GET_PDEATHSIG), N(PR_GET_DUMPABLE), N(PR_SET_DUMPABLE),
      N(PR_GET_KEEPCAPS), N(PR_SET_KEEPCAPS), N(PR_SET_NAME), N(PR_GET_NAME), N(PR_GET_SECCOMP),
      N(PR_SET_SECCOMP), N(PR_CAPBSET_READ), N(PR_CAPBSET_DROP), N(PR_GET_SECUREBITS),
      N(PR_SET_SECUREBITS), N(PR_SET_TIMERSLACK), N(PR_GET_TIMERSLACK), N(PR_SET_MM),
      N(PR_SET_PTRACER), N(PR_SET_CHILD_SUBREAPER), N(PR_GET_CHILD_SUBREAPER),
      N(PR_SET_NO_NEW_PRIVS), N(PR_GET_NO_NEW_PRIVS), N(PR_SET_THP_DISABLE), N(PR_GET_THP_DISABLE),
      N(PR_CAP_AMBIENT), { 0x53564d41, "PR_SET_VMA" });
NAMES(arch_prctls, { 0x1001, "ARCH_SET_GS" }, { 0x1002, "ARCH_SET_FS" }, { 0x1003, "ARCH_GET_FS" },
      { 0x1004, "ARCH_GET_GS" });
NAMES(ptraces, N(PTRACE_TRACEME), N(PTRACE_PEEKTEXT), N(PTRACE_PEEKDATA), N(PTRACE_POKETEXT),
      N(PTRACE_POKEDATA), N(PTRACE_CONT), N(PTRACE_KILL), N(PTRACE_SINGLESTEP), N(PTRACE_ATTACH),
      N(PTRACE_DETACH), N(PTRACE_SYSCALL), N(PTRACE_SETOPTIONS), N(PTRACE_GETEVENTMSG),
      N(PTRACE_GETSIGINFO), N(PTRACE_GETREGSET), N(PTRACE_SETREGSET), N(PTRACE_SEIZE),
      N(PTRACE_INTERRUPT), N(PTRACE_LISTEN), N(PTRACE_GET_SYSCALL_INFO));
NAMES(mount_flags, N(MS_RDONLY), N(MS_NOSUID), N(MS_NODEV), N(MS_NOEXEC), N(MS_SYNCHRONOUS),
      N(MS_REMOUNT), N(MS_DIRSYNC), N(MS_NOATIME), N(MS_NODIRATIME), N(MS_BIND), N(MS_MOVE),
      N(MS_REC), N(MS_SILENT), N(MS_UNBINDABLE), N(MS_PRIVATE), N(MS_SLAVE), N(MS_SHARED),
      N(MS_RELATIME), N(MS_STRICTATIME), N(MS_LAZYTIME));
NAMES(umount_flags, N(MNT_FORCE), N(MNT_DETACH), N(MNT_EXPIRE), N(UMOUNT_NOFOLLOW));
NAMES(random_flags, N(GRND_NONBLOCK), N(GRND_RANDOM), { 4, "GRND_INSECURE" });
NAMES(memfd_flags, N(MFD_CLOEXEC), N(MFD_ALLOW_SEALING), N(MFD_HUGETLB));
NAMES(inotify_mask, N(IN_ACCESS), N(IN_MODIFY), N(IN_ATTRIB), N(IN_CLOSE_WRITE),
      N(IN_CLOSE_NOWRITE), N(IN_OPEN), N(IN_MOVED_FROM), N(IN_MOVED_TO), N(IN_CREATE),
      N(IN_DELETE), N(IN_DELETE_SELF), N(IN_MOVE_SELF), N(IN_ONLYDIR), N(IN_DONT_FOLLOW),
      N(IN_EXCL_UNLINK), N(IN_MASK_ADD), N(IN_ONESHOT));
NAMES(splice_flags, N(SPLICE_F_MOVE), N(SPLICE_F_NONBLOCK), N(SPLICE_F_MORE), N(SPLICE_F_GIFT));
NAMES(xattr_flags, N(XATTR_CREATE), N(XATTR_REPLACE));
NAMES(falloc_flags, N(FALLOC_FL_KEEP_SIZE), N(FALLOC_FL_PUNCH_HOLE), N(FALLOC_FL_COLLAPSE_RANGE),
      N(FALLOC_FL_ZERO_RANGE), N(FALLOC_FL_INSERT_RANGE), N(FALLOC_FL_UNSHARE_RANGE));
NAMES(close_on_exec, N(FD_CLOEXEC));
NAMES(futex_bits, N(FUTEX_BITSET_MATCH_ANY));
NAMES(statx_syncs, N(AT_STATX_SYNC_AS_STAT));
NAMES(ip_protocols, N(IPPROTO_IP), N(IPPROTO_ICMP), N(IPPROTO_TCP), N(IPPROTO_UDP),
      N(IPPROTO_ICMPV6), N(IPPROTO_SCTP), N(IPPROTO_RAW), { 262, "IPPROTO_MPTCP" });
NAMES(netlink_protocols, N(NETLINK_ROUTE), N(NETLINK_SOCK_DIAG), N(NETLINK_AUDIT),
      N(NETLINK_NETFILTER), N(NETLINK_KOBJECT_UEVENT), N(NETLINK_GENERIC));
NAMES(ip_options, N(IP_TOS), N(IP_TTL), N(IP_HDRINCL), N(IP_OPTIONS), N(IP_PKTINFO),
      N(IP_MTU_DISCOVER), N(IP_RECVERR), N(IP_MTU), N(IP_FREEBIND), N(IP_TRANSPARENT),
      N(IP_BIND_ADDRESS_NO_PORT), N(IP_MULTICAST_TTL), N(IP_ADD_MEMBERSHIP));
NAMES(ipv6_options, N(IPV6_UNICAST_HOPS), N(IPV6_MTU_DISCOVER), N(IPV6_RECVERR), N(IPV6_V6ONLY),
      N(IPV6_RECVPKTINFO), N(IPV6_TCLASS));
NAMES(tcp_options, N(TCP_NODELAY), N(TCP_MAXSEG), N(TCP_CORK), N(TCP_KEEPIDLE), N(TCP_KEEPINTVL),
      N(TCP_KEEPCNT), N(TCP_DEFER_ACCEPT), N(TCP_INFO), N(TCP_QUICKACK), N(TCP_CONGESTION),
      N(TCP_USER_TIMEOUT), N(TCP_FASTOPEN), N(TCP_NOTSENT_LOWAT));
NAMES(mode_flags, N(S_ISUID), N(S_ISGID), N(S_ISVTX));
NAMES(statx_attributes, N(STATX_ATTR_COMPRESSED), N(STATX_ATTR_IMMUTABLE), N(STATX_ATTR_APPEND),
      N(STATX_ATTR_NODUMP), N(STATX_ATTR_ENCRYPTED), N(STATX_ATTR_AUTOMOUNT),
      { 0x2000, "STATX_ATTR_MOUNT_ROOT" });
NAMES(fs_types, N(EXT2_SUPER_MAGIC), N(BTRFS_SUPER_MAGIC), N(XFS_SUPER_MAGIC), N(TMPFS_MAGIC),
      N(OVERLAYFS_SUPER_MAGIC), N(NFS_SUPER_MAGIC), N(PROC_SUPER_MAGIC), N(SYSFS_MAGIC),
      N(CGROUP_SUPER_MAGIC), N(CGROUP2_SUPER_MAGIC), N(SELINUX_MAGIC), N(TRACEFS_MAGIC),
      N(V9FS_MAGIC), N(SQUASHFS_MAGIC), N(RAMFS_MAGIC), N(DEVPTS_SUPER_MAGIC));
NAMES(fs_flags, { 0x20, "ST_VALID" }, N(ST_RDONLY), N(ST_NOSUID), N(ST_NODEV), N(ST_NOEXEC),
      N(ST_SYNCHRONOUS), N(ST_MANDLOCK), N(ST_NOATIME), N(ST_NODIRATIME), N(ST_RELATIME));
NAMES(poll_events, N(POLLIN), N(POLLPRI), N(POLLOUT), N(POLLERR), N(POLLHUP), N(POLLNVAL),
      N(POLLRDNORM), N(POLLRDBAND), N(POLLWRNORM), N(POLLWRBAND), N(POLLRDHUP));
NAMES(epoll_events, N(EPOLLIN), N(EPOLLPRI), N(EPOLLOUT), N(EPOLLERR), N(EPOLLHUP), N(EPOLLRDNORM),
      N(EPOLLRDBAND), N(EPOLLWRNORM), N(EPOLLWRBAND), N(EPOLLRDHUP), N(EPOLLEXCLUSIVE),
      N(EPOLLWAKEUP), N(EPOLLONESHOT), N(EPOLLET));
NAMES(action_flags, { 0x04000000, "SA_RESTORER" }, N(SA_ONSTACK), N(SA_RESTART), N(SA_INTERRUPT),
      N(SA_NODEFER), N(SA_RESETHAND), N(SA_SIGINFO), N(SA_NOCLDSTOP), N(SA_NOCLDWAIT));
NAMES(stack_flags, N(SS_ONSTACK), N(SS_DISABLE), { 1U << 31, "SS_AUTODISARM" });
NAMES(signal_codes, N(SI_USER), N(SI_KERNEL), N(SI_QUEUE), N(SI_TIMER), N(SI_MESGQ), N(SI_ASYNCIO),
      N(SI_SIGIO), N(SI_TKILL));
NAMES(child_codes, N(CLD_EXITED), N(CLD_KILLED), N(CLD_DUMPED), N(CLD_TRAPPED), N(CLD_STOPPED),
      N(CLD_CONTINUED));
NAMES(fault_codes, N(SEGV_MAPERR), N(SEGV_ACCERR));
NAMES(resolve_flags, N(RESOLVE_NO_XDEV), N(RESOLVE_NO_MAGICLINKS), N(RESOLVE_NO_SYMLINKS),
      N(RESOLVE_BENEATH), N(RESOLVE_IN_ROOT), { 0x20, "RESOLVE_CACHED" });
NAMES(lock_types, N(F_RDLCK), N(F_WRLCK), N(F_UNLCK));
NAMES(tty_input, N(IGNBRK), N(BRKINT), N(IGNPAR), N(PARMRK), N(INPCK), N(ISTRIP), N(INLCR),
      N(IGNCR), N(ICRNL), N(IXON), N(IXANY), N(IXOFF), N(IMAXBEL), N(IUTF8));
NAMES(tty_delays, { 0, "NL0|CR0|TAB0|BS0|VT0|FF0" });
NAMES(tty_output, N(OPOST), N(ONLCR), N(OCRNL), N(ONOCR), N(ONLRET));
/* These are the kernel's values: newer C libraries have their own. */
NAMES(tty_speeds, { 0, "B0" }, { 015, "B9600" }, { 016, "B19200" }, { 017, "B38400" },
      { 010001, "B57600" }, { 010002, "B115200" });
NAMES(tty_control, N(CS8), N(CS7), N(CSTOPB), N(CREAD), N(PARENB), N(PARODD), N(HUPCL), N(CLOCAL),
      N(CRTSCTS));
NAMES(tty_local, N(ISIG), N(ICANON), N(ECHO), N(ECHOE), N(ECHOK), N(ECHONL), N(NOFLSH), N(IEXTEN),
      N(ECHOCTL), N(ECHOPRT), N(ECHOKE), N(TOSTOP));
NAMES(bpf_command_names, N(BPF_MAP_CREATE), N(BPF_MAP_LOOKUP_ELEM), N(BPF_MAP_UPDATE_ELEM),
      N(BPF_MAP_DELETE_ELEM), N(BPF_MAP_GET_NEXT_KEY), N(BPF_PROG_LOAD), N(BPF_OBJ_PIN),
      N(BPF_OBJ_GET), N(BPF_PROG_ATTACH), N(BPF_PROG_DETACH), N(BPF_PROG_TEST_RUN),
      N(BPF_PROG_GET_NEXT_ID), N(BPF_MAP_GET_NEXT_ID), N(BPF_PROG_GET_FD_BY_ID),
      N(BPF_MAP_GET_FD_BY_ID), N(BPF_OBJ_GET_INFO_BY_FD), N(BPF_PROG_QUERY),
      N(BPF_RAW_TRACEPOINT_OPEN), N(BPF_BTF_LOAD), N(BPF_BTF_GET_FD_BY_ID), N(BPF_TASK_FD_QUERY),
      N(BPF_MAP_LOOKUP_AND_DELETE_ELEM), N(BPF_MAP_FREEZE), N(BPF_BTF_GET_NEXT_ID),
      { 28, "BPF_LINK_CREATE" });
NAMES(ipc_command_names, N(IPC_RMID), N(IPC_SET), N(IPC_STAT), N(IPC_INFO));
NAMES(sem_command_names, N(IPC_RMID), N(IPC_SET), N(IPC_STAT), N(IPC_INFO), N(GETPID), N(GETVAL),
      N(GETALL), N(GETNCNT), N(GETZCNT), N(SETVAL), N(SETALL), N(SEM_STAT), N(SEM_INFO));
NAMES(shm_command_names, N(IPC_RMID), N(IPC_SET), N(IPC_STAT), N(IPC_INFO), N(SHM_LOCK),
      N(SHM_UNLOCK), N(SHM_STAT), N(SHM_INFO));
NAMES(message_flags, N(IPC_NOWAIT), N(MSG_NOERROR), N(MSG_EXCEPT), N(MSG_COPY));
NAMES(shmat_flags, N(SHM_RDONLY), N(SHM_RND), N(SHM_REMAP), N(SHM_EXEC));
NAMES(membarrier_names, N(MEMBARRIER_CMD_QUERY), N(MEMBARRIER_CMD_GLOBAL),
      N(MEMBARRIER_CMD_GLOBAL_EXPEDITED), N(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED),
      N(MEMBARRIER_CMD_PRIVATE_EXPEDITED), N(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED),
      N(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE),
      N(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE));
NAMES(mempolicy_flags, N(MPOL_F_STATIC_NODES), N(MPOL_F_RELATIVE_NODES));
NAMES(mempolicy_names, N(MPOL_DEFAULT), N(MPOL_PREFERRED), N(MPOL_BIND), N(MPOL_INTERLEAVE),
      N(MPOL_LOCAL));
NAMES(move_flags, N(MPOL_MF_STRICT), N(MPOL_MF_MOVE), N(MPOL_MF_MOVE_ALL));
NAMES(mempolicy_query_flags, N(MPOL_F_NODE), N(MPOL_F_ADDR), N(MPOL_F_MEMS_ALLOWED));
NAMES(ioprio_who_names, { 1, "IOPRIO_WHO_PROCESS" }, { 2, "IOPRIO_WHO_PGRP" },
      { 3, "IOPRIO_WHO_USER" });
NAMES(kcmp_names, N(KCMP_FILE), N(KCMP_VM), N(KCMP_FILES), N(KCMP_FS), N(KCMP_SIGHAND), N(KCMP_IO),
      N(KCMP_SYSVSEM), N(KCMP_EPOLL_TFD));
NAMES(perf_flags, { 0x1, "PERF_FLAG_FD_NO_GROUP" }, { 0x2, "PERF_FLAG_FD_OUTPUT" },
      { 0x4, "PERF_FLAG_PID_CGROUP" }, { 0x8, "PERF_FLAG_FD_CLOEXEC" });
NAMES(rw_flags, N(RWF_HIPRI), N(RWF_DSYNC), N(RWF_SYNC), N(RWF_NOWAIT), N(RWF_APPEND));
NAMES(reboot_names, N(LINUX_REBOOT_MAGIC1), N(LINUX_REBOOT_MAGIC2), N(LINUX_REBOOT_CMD_RESTART),
      N(LINUX_REBOOT_CMD_HALT), N(LINUX_REBOOT_CMD_CAD_ON), N(LINUX_REBOOT_CMD_CAD_OFF),
      N(LINUX_REBOOT_CMD_POWER_OFF), N(LINUX_REBOOT_CMD_RESTART2), N(LINUX_REBOOT_CMD_SW_SUSPEND),
      N(LINUX_REBOOT_CMD_KEXEC));
NAMES(seccomp_names, N(SECCOMP_SET_MODE_STRICT), N(SECCOMP_SET_MODE_FILTER),
      N(SECCOMP_GET_ACTION_AVAIL), N(SECCOMP_GET_NOTIF_SIZES));
NAMES(seccomp_flags, N(SECCOMP_FILTER_FLAG_TSYNC), N(SECCOMP_FILTER_FLAG_LOG),
      N(SECCOMP_FILTER_FLAG_SPEC_ALLOW), N(SECCOMP_FILTER_FLAG_NEW_LISTENER));
NAMES(sync_range_flags, N(SYNC_FILE_RANGE_WAIT_BEFORE), N(SYNC_FILE_RANGE_WRITE),
      N(SYNC_FILE_RANGE_WAIT_AFTER));
NAMES(timerfd_set_flags, N(TFD_TIMER_ABSTIME), N(TFD_TIMER_CANCEL_ON_SET));
/* clang-format on */

/* A value is a constant in the bits of @mask (in all of them, without @flags), and then flags. */
static const struct {
	const struct name *flags, *constants;
	u32 mask;
	const char *zero;
} kinds[KT_NR_ARG_KINDS] = {
	[KT_ARG_OPEN_FLAGS] = { open_flags, open_modes, 3 },
	[KT_ARG_FD_FLAGS] = { open_flags },
	[KT_ARG_SOCK_FLAGS] = { sock_flags },
	[KT_ARG_EPOLL_FLAGS] = { epoll_flags },
	[KT_ARG_EVENTFD_FLAGS] = { eventfd_flags },
	[KT_ARG_INOTIFY_FLAGS] = { inotify_flags },
	[KT_ARG_SIGNALFD_FLAGS] = { signalfd_flags },
	[KT_ARG_TIMERFD_FLAGS] = { timerfd_flags },
	[KT_ARG_ACCESS] = { access_modes, .zero = "F_OK" },
	[KT_ARG_ACCESS_FLAGS] = { access_flags },
	[KT_ARG_AT_FLAGS] = { at_flags },
	[KT_ARG_UNLINK_FLAGS] = { unlink_flags },
	[KT_ARG_RENAME_FLAGS] = { rename_flags },
	[KT_ARG_STATX_MASK] = { statx_mask },
	[KT_ARG_PROT] = { protections, .zero = "PROT_NONE" },
	[KT_ARG_MAP_FLAGS] = { map_flags, map_types, MAP_TYPE },
	[KT_ARG_MREMAP_FLAGS] = { mremap_flags },
	[KT_ARG_MSYNC_FLAGS] = { msync_flags },
	[KT_ARG_MLOCK_FLAGS] = { mlock_flags },
	[KT_ARG_MADVICE] = { .constants = madvice },
	[KT_ARG_FADVICE] = { .constants = fadvice },
	[KT_ARG_WHENCE] = { .constants = whences },
	[KT_ARG_FCNTL] = { .constants = fcntls },
	[KT_ARG_FLOCK] = { lock_flags },
	[KT_ARG_IOCTL] = { .constants = ioctls },
	[KT_ARG_CLONE_FLAGS] = { clone_flags },
	[KT_ARG_WAIT_FLAGS] = { wait_flags },
	[KT_ARG_WAIT_ID] = { .constants = wait_ids },
	[KT_ARG_SIGMASK_HOW] = { .constants = sigmask_hows },
	[KT_ARG_FAMILY] = { .constants = families },
	[KT_ARG_SOCK_TYPE] = { sock_flags, sock_types, 0xf },
	[KT_ARG_SOCK_LEVEL] = { .constants = sock_levels },
	[KT_ARG_SOCK_OPTION] = { .constants = sock_options },
	[KT_ARG_MSG_FLAGS] = { msg_flags },
	[KT_ARG_SHUTDOWN] = { .constants = shutdowns },
	[KT_ARG_EPOLL_OP] = { .constants = epoll_ops },
	[KT_ARG_RLIMIT] = { .constants = rlimits },
	[KT_ARG_RUSAGE] = { .constants = rusages },
	[KT_ARG_PRIO] = { .constants = priorities },
	[KT_ARG_ITIMER] = { .constants = itimers },
	[KT_ARG_TIMER_FLAGS] = { timer_flags },
	[KT_ARG_CLOCK] = { .constants = clocks },
	[KT_ARG_POLICY] = { policy_flags, policies, 0xff },
	[KT_ARG_PRCTL] = { .constants = prctls },
	[KT_ARG_ARCH_PRCTL] = { .constants = arch_prctls },
	[KT_ARG_PTRACE] = { .constants = ptraces },
	[KT_ARG_MOUNT_FLAGS] = { mount_flags },
	[KT_ARG_UMOUNT_FLAGS] = { umount_flags },
	[KT_ARG_RANDOM_FLAGS] = { random_flags },
	[KT_ARG_MEMFD_FLAGS] = { memfd_flags },
	[KT_ARG_INOTIFY_MASK] = { inotify_mask },
	[KT_ARG_SPLICE_FLAGS] = { splice_flags },
	[KT_ARG_XATTR_FLAGS] = { xattr_flags },
	[KT_ARG_FALLOC_FLAGS] = { falloc_flags },
	[KT_ARG_CLOSE_ON_EXEC] = { close_on_exec },
	[KT_ARG_FUTEX_BITS] = { futex_bits },
	[KT_ARG_STATX_FLAGS] = { at_flags, statx_syncs, AT_STATX_SYNC_TYPE },
	[KT_ARG_IP_PROTOCOL] = { .constants = ip_protocols },
	[KT_ARG_NETLINK_PROTOCOL] = { .constants = netlink_protocols },
	[KT_ARG_IP_OPTION] = { .constants = ip_options },
	[KT_ARG_IPV6_OPTION] = { .constants = ipv6_options },
	[KT_ARG_TCP_OPTION] = { .constants = tcp_options },
	[KT_ARG_NODE_MODE] = { mode_flags, node_types, S_IFMT },
	[KT_ARG_STATX_ATTRIBUTES] = { statx_attributes },
	[KT_ARG_FS_TYPE] = { .constants = fs_types },
	[KT_ARG_FS_FLAGS] = { fs_flags },
	[KT_ARG_POLL_EVENTS] = { poll_events },
	[KT_ARG_EPOLL_EVENTS] = { epoll_events },
	[KT_ARG_ACTION_FLAGS] = { action_flags },
	[KT_ARG_STACK_FLAGS] = { stack_flags },
	[KT_ARG_SIGNAL_CODE] = { .constants = signal_codes },
	[KT_ARG_CHILD_CODE] = { .constants = child_codes },
	[KT_ARG_FAULT_CODE] = { .constants = fault_codes },
	[KT_ARG_RESOLVE_FLAGS] = { resolve_flags },
	[KT_ARG_LOCK_TYPE] = { .constants = lock_types },
	[KT_ARG_TTY_INPUT] = { tty_input },
	[KT_ARG_TTY_OUTPUT] = { tty_output, tty_delays, 0177400 },
	[KT_ARG_TTY_CONTROL] = { tty_control, tty_speeds, 010017 },
	[KT_ARG_TTY_LOCAL] = { tty_local },
	[KT_ARG_BPF_COMMAND] = { .constants = bpf_command_names },
	[KT_ARG_IPC_COMMAND] = { .constants = ipc_command_names },
	[KT_ARG_SEM_COMMAND] = { .constants = sem_command_names },
	[KT_ARG_SHM_COMMAND] = { .constants = shm_command_names },
	[KT_ARG_MESSAGE_FLAGS] = { message_flags },
	[KT_ARG_SHMAT_FLAGS] = { shmat_flags },
	[KT_ARG_MEMBARRIER] = { .constants = membarrier_names },
	[KT_ARG_MEMPOLICY] = { mempolicy_flags, mempolicy_names, 0xff },
	[KT_ARG_MOVE_FLAGS] = { move_flags },
	[KT_ARG_MEMPOLICY_QUERY] = { mempolicy_query_flags },
	[KT_ARG_IOPRIO_WHO] = { .constants = ioprio_who_names },
	[KT_ARG_KCMP] = { .constants = kcmp_names },
	[KT_ARG_PERF_FLAGS] = { perf_flags },
	[KT_ARG_RW_FLAGS] = { rw_flags },
	[KT_ARG_REBOOT] = { .constants = reboot_names },
	[KT_ARG_SECCOMP] = { .constants = seccomp_names },
	[KT_ARG_SECCOMP_FLAGS] = { seccomp_flags },
	[KT_ARG_SYNC_RANGE] = { sync_range_flags },
	[KT_ARG_TIMERFD_SET] = { timerfd_set_flags },
};

static const char *name_of(const struct name *names, u32 value)
{
	for (; names->text; names++)
		if (names->value == value)
			return names->text;
	return NULL;
}

/* Appends @word to the list of flags that began at @start. */
static void add_word(struct kt_buf *out, size_t start, const char *word)
{
	if (out->len > start)
		kt_buf_putc(out, '|');
	kt_buf_puts(out, word);
}

static void format_flags(struct kt_buf *out, unsigned int kind, u32 value)
{
	const char *constant = NULL;
	size_t start = out->len;

	if (kinds[kind].constants)
		constant = name_of(kinds[kind].constants, value & kinds[kind].mask);
	if (constant) {
		kt_buf_puts(out, constant);
		value &= ~kinds[kind].mask;
	}
	for (const struct name *flag = kinds[kind].flags; value && flag->text; flag++) {
		if ((value & flag->value) == flag->value) {
			add_word(out, start, flag->text);
			value &= ~flag->value;
		}
	}
	if (value) {
		add_word(out, start, "");
		kt_buf_printf(out, "%#x", value);
	} else if (out->len == start) {
		kt_buf_puts(out, kinds[kind].zero ?: "0");
	}
}

static void format_constant(struct kt_buf *out, unsigned int kind, u32 value)
{
	const char *name = name_of(kinds[kind].constants, value);

	if (name)
		kt_buf_puts(out, name);
	else if (kind == KT_ARG_IOCTL || kind == KT_ARG_ARCH_PRCTL || kind == KT_ARG_FS_TYPE)
		kt_buf_printf(out, "%#x", value);
	else
		kt_buf_s64(out, (s32)value);
}

static void format_futex(struct kt_buf *out, u32 op)
{
	const char *name = name_of(futex_ops, op & (u32)FUTEX_CMD_MASK);

	if (!name) {
		kt_buf_printf(out, "%#x", op);
		return;
	}
	kt_buf_puts(out, name);
	if (op & FUTEX_PRIVATE_FLAG)
		kt_buf_puts(out, "_PRIVATE");
	if (op & FUTEX_CLOCK_REALTIME)
		kt_buf_puts(out, "|FUTEX_CLOCK_REALTIME");
}

/* The low byte is the signal that the child sends when it ends. */
static void format_clone(struct kt_buf *out, u32 flags)
{
	const char *signal = kt_signal_name(flags & CSIGNAL);
	size_t start = out->len;

	if (signal)
		flags &= ~(u32)CSIGNAL;
	if (flags || !signal)
		format_flags(out, KT_ARG_CLONE_FLAGS, flags);
	if (signal)
		add_word(out, start, signal);
}

static void format_node_mode(struct kt_buf *out, u32 mode)
{
	if (mode & 0177000) {
		format_flags(out, KT_ARG_NODE_MODE, mode & 0177000);
		kt_buf_putc(out, '|');
	}
	kt_buf_printf(out, "%#03o", mode & 0777);
}

/* arm64 has O_DIRECTORY and O_NOFOLLOW where x86-64 has O_DIRECT and O_LARGEFILE, and back. */
static u32 open_flags_from_arm64(u32 flags)
{
	return (flags & ~0740000U) | (flags & 0140000) << 2 | (flags & 0600000) >> 2;
}

void kt_arg_format_named(struct kt_buf *out, enum kt_syscall_abi abi, unsigned int kind, u64 value)
{
	u32 low = (u32)value;

	if (kinds[kind].flags == open_flags && abi == KT_ABI_ARM64)
		low = open_flags_from_arm64(low);
	if (kind == KT_ARG_FUTEX)
		format_futex(out, low);
	else if (kind == KT_ARG_CLONE_FLAGS)
		format_clone(out, low);
	else if (kind == KT_ARG_NODE_MODE)
		format_node_mode(out, low);
	else if (kinds[kind].flags)
		format_flags(out, kind, low);
	else
		format_constant(out, kind, low);
}

static bool find_name(const struct name *names, const char *text, s64 *value)
{
	for (; names && names->text; names++) {
		if (kt_streq(names->text, text)) {
			*value = names->value;
			return true;
		}
	}
	return false;
}

bool kt_arg_constant(const char *name, s64 *value)
{
	const struct kt_syscall *call =
		kt_starts_with(name, "__NR_") ? kt_syscall_by_name(name + 5) : NULL;

	*value = call ? kt_syscall_nr(call, kt_syscall_abi_native()) :
			kt_errno_by_name(name, strlen(name));
	if (call || *value)
		return *value >= 0;
	for (*value = 1; *value < NSIG; ++*value)
		if (kt_streq(kt_signal_name(*value) ?: "", name))
			return true;
	for (unsigned int kind = KT_ARG_NAMED; kind < KT_NR_ARG_KINDS; kind++) {
		if (!find_name(kinds[kind].flags, name, value) &&
		    !find_name(kinds[kind].constants, name, value))
			continue;
		/* The swap is its own inverse. */
		if (kinds[kind].flags == open_flags && kt_syscall_abi_native() == KT_ABI_ARM64)
			*value = open_flags_from_arm64((u32)*value);
		*value = kt_arg_value(kind, (u64)*value);
		return true;
	}
	*value = AT_FDCWD;
	return kt_streq(name, "AT_FDCWD");
}
