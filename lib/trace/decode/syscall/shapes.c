/* The structures that system calls take, as the kernel lays them out on x86-64 and arm64. */
#include "trace/decode/syscall/shapes.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>

#include "trace/decode/syscall/forms.h"
#include "trace/decode/syscall/names.h"

#define RESTORER 0x04000000 /* SA_RESTORER */
#define TMPFILE 020000000
/* Of a mode: the bits in which character and block devices agree, and no other type does. */
#define DEVICE .mask = 0130000, .value = 0020000

/* clang-format off */
#define SIZE(bytes) .size = { bytes, bytes }
#define AT(place) .offset = { place, place }
#define NUMBER(bytes, name) &(const struct kt_arg_shape){ SIZE(bytes), .kind = KT_ARG_##name }
#define FORM(bytes, name) &(const struct kt_arg_shape){ SIZE(bytes), .form = kt_form_##name }
#define PARTS(...) .parts = (const struct kt_arg_part[]){ __VA_ARGS__, { 0 } }
#define IF_IS(wanted) .mask = ~0U, .value = (wanted)
#define IF_ANY(bits) .mask = (bits), .unless = true

#define INT &kt_shape_int
#define LONG &kt_shape_long
#define UINT NUMBER(4, UINT)
#define ULONG NUMBER(8, ULONG)
#define USHORT NUMBER(2, UINT)
#define POINTER NUMBER(8, POINTER)

const struct kt_arg_shape kt_shape_int = { SIZE(4), KT_ARG_INT };
const struct kt_arg_shape kt_shape_long = { SIZE(8), KT_ARG_LONG };
const struct kt_arg_shape kt_shape_fd = { SIZE(4), KT_ARG_FD };
const struct kt_arg_shape kt_shape_data = { .most = 64 };
const struct kt_arg_shape kt_shape_random = { .most = 64 };
const struct kt_arg_shape kt_shape_text = { .form = kt_form_text, .most = 256 };
const struct kt_arg_shape kt_shape_comm = { SIZE(16), .form = kt_form_text };
const struct kt_arg_shape kt_shape_option = { .form = kt_form_option, .most = 32 };
const struct kt_arg_shape kt_shape_fd_set = { .form = kt_form_bits, .most = 32 };
const struct kt_arg_shape kt_shape_cpu_set = { .form = kt_form_bits, .most = 64 };
const struct kt_arg_shape kt_shape_sigset = { SIZE(8), .form = kt_form_sigset };
const struct kt_arg_shape kt_shape_wait_status = { SIZE(4), .form = kt_form_wait_status };

const struct kt_arg_shape kt_shape_stat = { SIZE(56), .abridged = true, PARTS(
	{ "st_mode", NUMBER(4, NODE_MODE), { 24, 16 } },
	{ "st_rdev", FORM(8, device), { 40, 32 }, DEVICE },
	{ "st_size", LONG, AT(48), DEVICE, .unless = true },
	{ "st_dev", FORM(8, device), AT(0), .json_only = true },
	{ "st_ino", ULONG, AT(8), .json_only = true },
	{ "st_nlink", UINT, { 16, 20 }, .json_only = true },
	{ "st_uid", UINT, { 28, 24 }, .json_only = true },
	{ "st_gid", UINT, { 32, 28 }, .json_only = true }) };

const struct kt_arg_shape kt_shape_statx = { SIZE(48), .abridged = true, PARTS(
	{ "stx_mask", NUMBER(4, STATX_MASK), AT(0) },
	{ "stx_attributes", NUMBER(4, STATX_ATTRIBUTES), AT(8) },
	{ "stx_mode", NUMBER(2, NODE_MODE), AT(28) },
	{ "stx_size", ULONG, AT(40) },
	{ "stx_ino", ULONG, AT(32), .json_only = true },
	{ "stx_nlink", UINT, AT(16), .json_only = true },
	{ "stx_uid", UINT, AT(20), .json_only = true },
	{ "stx_gid", UINT, AT(24), .json_only = true }) };

const struct kt_arg_shape kt_shape_statfs = { SIZE(88), PARTS(
	{ "f_type", NUMBER(4, FS_TYPE), AT(0) },
	{ "f_bsize", ULONG, AT(8) },
	{ "f_blocks", ULONG, AT(16) },
	{ "f_bfree", ULONG, AT(24) },
	{ "f_bavail", ULONG, AT(32) },
	{ "f_files", ULONG, AT(40) },
	{ "f_ffree", ULONG, AT(48) },
	{ "f_fsid", FORM(8, fsid), AT(56) },
	{ "f_namelen", ULONG, AT(64) },
	{ "f_frsize", ULONG, AT(72) },
	{ "f_flags", NUMBER(4, FS_FLAGS), AT(80) }) };

const struct kt_arg_shape kt_shape_timespec = { SIZE(16), PARTS(
	{ "tv_sec", LONG, AT(0) },
	{ "tv_nsec", LONG, AT(8) }) };

const struct kt_arg_shape kt_shape_timeval = { SIZE(16), PARTS(
	{ "tv_sec", LONG, AT(0) },
	{ "tv_usec", LONG, AT(8) }) };

const struct kt_arg_shape kt_shape_itimerspec = { SIZE(32), PARTS(
	{ "it_interval", &kt_shape_timespec, AT(0) },
	{ "it_value", &kt_shape_timespec, AT(16) }) };

const struct kt_arg_shape kt_shape_itimerval = { SIZE(32), PARTS(
	{ "it_interval", &kt_shape_timeval, AT(0) },
	{ "it_value", &kt_shape_timeval, AT(16) }) };

/* A negative descriptor is one to skip. */
const struct kt_arg_shape kt_shape_pollfd = { SIZE(8), PARTS(
	{ "fd", &kt_shape_fd, AT(0) },
	{ "events", NUMBER(2, POLL_EVENTS), AT(4), .mask = 1U << 31 }) };

const struct kt_arg_shape kt_shape_revents = { SIZE(8), PARTS(
	{ "fd", &kt_shape_fd, AT(0) },
	{ "revents", NUMBER(2, POLL_EVENTS), AT(6) }) };

static const struct kt_arg_shape epoll_data = { SIZE(8), PARTS(
	{ "u32", UINT, AT(0) },
	{ "u64", ULONG, AT(0) }) };

/* It is packed on x86-64 alone. */
const struct kt_arg_shape kt_shape_epoll_event = { { 12, 16 }, PARTS(
	{ "events", NUMBER(4, EPOLL_EVENTS), AT(0) },
	{ "data", &epoll_data, { 4, 8 } }) };

const struct kt_arg_shape kt_shape_sigaction = { SIZE(32), .key = 2, PARTS(
	{ "sa_handler", FORM(8, handler), AT(0) },
	{ "sa_mask", &kt_shape_sigset, AT(24) },
	{ "sa_flags", NUMBER(4, ACTION_FLAGS), AT(8) },
	{ "sa_restorer", POINTER, AT(16), IF_ANY(RESTORER) }) };

const struct kt_arg_shape kt_shape_select_mask = { SIZE(16), PARTS(
	{ "sigmask", POINTER, AT(0) },
	{ "sigsetsize", ULONG, AT(8) }) };

const struct kt_arg_shape kt_shape_sigstack = { SIZE(24), PARTS(
	{ "ss_sp", POINTER, AT(0) },
	{ "ss_flags", NUMBER(4, STACK_FLAGS), AT(8) },
	{ "ss_size", ULONG, AT(16) }) };

/* Of a child, as waitid() fills it. */
const struct kt_arg_shape kt_shape_siginfo = { SIZE(28), .abridged = true, PARTS(
	{ "si_signo", NUMBER(4, SIGNAL), AT(0) },
	{ "si_code", NUMBER(4, CHILD_CODE), AT(8) },
	{ "si_pid", INT, AT(16) },
	{ "si_uid", UINT, AT(20) },
	{ "si_status", INT, AT(24) }) };

const struct kt_arg_shape kt_shape_rlimit = { SIZE(16), PARTS(
	{ "rlim_cur", FORM(8, limit), AT(0) },
	{ "rlim_max", FORM(8, limit), AT(8) }) };

const struct kt_arg_shape kt_shape_rusage = { SIZE(40), .abridged = true, PARTS(
	{ "ru_utime", &kt_shape_timeval, AT(0) },
	{ "ru_stime", &kt_shape_timeval, AT(16) },
	{ "ru_maxrss", LONG, AT(32), .json_only = true }) };

const struct kt_arg_shape kt_shape_clone_args = { SIZE(64), PARTS(
	{ "flags", NUMBER(8, CLONE_FLAGS), AT(0) },
	{ "pidfd", POINTER, AT(8), IF_ANY(CLONE_PIDFD) },
	{ "child_tid", POINTER, AT(16), IF_ANY(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID) },
	{ "parent_tid", POINTER, AT(24), IF_ANY(CLONE_PARENT_SETTID) },
	{ "exit_signal", NUMBER(4, SIGNAL), AT(32) },
	{ "stack", POINTER, AT(40) },
	{ "stack_size", NUMBER(8, HEX64), AT(48) },
	{ "tls", POINTER, AT(56), IF_ANY(CLONE_SETTLS) }) };

const struct kt_arg_shape kt_shape_open_how = { SIZE(24), PARTS(
	{ "flags", NUMBER(4, OPEN_FLAGS), AT(0) },
	{ "mode", NUMBER(4, MODE), AT(8), IF_ANY(O_CREAT | TMPFILE) },
	{ "resolve", NUMBER(4, RESOLVE_FLAGS), AT(16) }) };

const struct kt_arg_shape kt_shape_flock = { SIZE(28), PARTS(
	{ "l_type", NUMBER(2, LOCK_TYPE), AT(0) },
	{ "l_whence", NUMBER(2, WHENCE), AT(2) },
	{ "l_start", LONG, AT(8) },
	{ "l_len", LONG, AT(16) }) };

const struct kt_arg_shape kt_shape_termios = { SIZE(16), .abridged = true, PARTS(
	{ "c_iflag", NUMBER(4, TTY_INPUT), AT(0) },
	{ "c_oflag", NUMBER(4, TTY_OUTPUT), AT(4) },
	{ "c_cflag", NUMBER(4, TTY_CONTROL), AT(8) },
	{ "c_lflag", NUMBER(4, TTY_LOCAL), AT(12) }) };

const struct kt_arg_shape kt_shape_winsize = { SIZE(8), PARTS(
	{ "ws_row", USHORT, AT(0) },
	{ "ws_col", USHORT, AT(2) },
	{ "ws_xpixel", USHORT, AT(4) },
	{ "ws_ypixel", USHORT, AT(6) }) };

static const struct kt_arg_shape socket_path = { .form = kt_form_socket_path };

const struct kt_arg_shape kt_shape_sockaddr = { .most = 112, PARTS(
	{ "sa_family", NUMBER(2, FAMILY), AT(0) },
	{ "sun_path", &socket_path, AT(2), IF_IS(AF_UNIX) },
	{ "sin_port", FORM(2, network), AT(2), IF_IS(AF_INET) },
	{ "sin_addr", FORM(4, address), AT(4), IF_IS(AF_INET) },
	{ "sin6_port", FORM(2, network), AT(2), IF_IS(AF_INET6) },
	{ "sin6_flowinfo", FORM(4, network), AT(4), IF_IS(AF_INET6) },
	{ "sin6_addr", FORM(16, address), AT(8), IF_IS(AF_INET6), .nameless = true },
	{ "sin6_scope_id", UINT, AT(24), IF_IS(AF_INET6) },
	{ "nl_pid", UINT, AT(4), IF_IS(AF_NETLINK) },
	{ "nl_groups", FORM(4, groups), AT(8), IF_IS(AF_NETLINK) }) };

const struct kt_arg_shape kt_shape_iovec = { SIZE(16), PARTS(
	{ "iov_base", &kt_shape_data, AT(0), .is_pointer = true },
	{ "iov_len", ULONG, AT(8) }) };

const struct kt_arg_shape kt_shape_msghdr = { SIZE(56), .key = 5, PARTS(
	{ "msg_name", &kt_shape_sockaddr, AT(0), .is_pointer = true },
	{ "msg_namelen", UINT, AT(8) },
	{ "msg_iov", &kt_shape_iovec, AT(16), .is_pointer = true },
	{ "msg_iovlen", ULONG, AT(24) },
	{ "msg_control", POINTER, AT(32), IF_ANY(~0U) },
	{ "msg_controllen", ULONG, AT(40) },
	{ "msg_flags", NUMBER(4, MSG_FLAGS), AT(48) }) };

const struct kt_arg_shape kt_shape_utsname = { SIZE(195), .abridged = true, PARTS(
	{ "sysname", FORM(65, text), AT(0) },
	{ "nodename", FORM(65, text), AT(65) },
	{ "release", FORM(65, text), AT(130), .json_only = true }) };

const struct kt_arg_shape kt_shape_sysinfo = { SIZE(108), PARTS(
	{ "uptime", LONG, AT(0) },
	{ "loads", FORM(24, loads), AT(8) },
	{ "totalram", ULONG, AT(32) },
	{ "freeram", ULONG, AT(40) },
	{ "sharedram", ULONG, AT(48) },
	{ "bufferram", ULONG, AT(56) },
	{ "totalswap", ULONG, AT(64) },
	{ "freeswap", ULONG, AT(72) },
	{ "procs", USHORT, AT(80) },
	{ "totalhigh", ULONG, AT(88) },
	{ "freehigh", ULONG, AT(96) },
	{ "mem_unit", UINT, AT(104) }) };
/* clang-format on */
