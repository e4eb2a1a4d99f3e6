/* Gets stuck in the way that its argument names. Each wait is in a function named for its side. */
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIDE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define MUST(ok) ((ok) ? (void)0 : (perror(#ok), exit(1)))

pthread_mutex_t accounts, journal;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both;
static const char *variant;
static char bytes[1 << 16];

static int is(const char *name)
{
	return !strcmp(variant, name);
}

static pthread_t start(void *(*fn)(void *), const char *name)
{
	pthread_t thread;

	MUST(!pthread_create(&thread, NULL, fn, NULL));
	pthread_setname_np(thread, name);
	return thread;
}

/* True in the child, which ends with its parent. */
static int in_child(void)
{
	if (fork())
		return 0;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "child");
	return 1;
}

static SIDE void doze(void)
{
	for (;;)
		sleep(1000);
}

static void make_mutex(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, is("recursive")  ? PTHREAD_MUTEX_RECURSIVE :
					 is("errorcheck") ? PTHREAD_MUTEX_ERRORCHECK :
					 is("adaptive")	  ? PTHREAD_MUTEX_ADAPTIVE_NP :
							    PTHREAD_MUTEX_NORMAL);
	if (is("robust"))
		pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
	if (is("inherit"))
		pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	if (is("protect")) {
		pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_PROTECT);
		pthread_mutexattr_setprioceiling(&attr, 1);
		MUST(!pthread_setschedparam(pthread_self(), SCHED_FIFO,
					    &(struct sched_param){ 1 }));
	}
	if (is("shared"))
		pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	MUST(!pthread_mutex_init(mutex, &attr));
}

static SIDE void *transfer(void *unused)
{
	pthread_mutex_lock(&accounts);
	pthread_barrier_wait(&both);
	if (is("timed"))
		pthread_mutex_timedlock(&journal, &(struct timespec){ time(NULL) + 1000 });
	else
		pthread_mutex_lock(&journal);
	return unused;
}

static SIDE void *audit(void *unused)
{
	pthread_mutex_lock(&journal);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(&accounts);
	return unused;
}

static void deadlock(void)
{
	make_mutex(&accounts);
	make_mutex(&journal);
	pthread_barrier_init(&both, NULL, 2);
	start(audit, "auditor");
	pthread_join(start(transfer, "teller"), NULL);
}

static SIDE void *look_up(void *unused)
{
	if (is("write"))
		pthread_rwlock_wrlock(&table);
	else
		pthread_rwlock_rdlock(&table);
	return unused;
}

static SIDE void *update(void *unused)
{
	pthread_rwlock_wrlock(&table);
	return unused;
}

static void rwlock(void)
{
	if (is("readers"))
		pthread_rwlock_rdlock(&table);
	else
		pthread_rwlock_wrlock(&table);
	start(is("readers") ? update : look_up, "waiter");
	doze();
}

static SIDE void *take(void *unused)
{
	pthread_mutex_lock(&accounts);
	return unused;
}

static void orphaned(void)
{
	pthread_join(start(take, "gone"), NULL);
	take(NULL);
}

static void shared(void)
{
	pthread_mutex_t *mutex =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	variant = "shared";
	make_mutex(mutex);
	pthread_mutex_lock(mutex);
	if (in_child())
		pthread_mutex_lock(mutex);
	wait(NULL);
}

/* A word that looks like a mutex, with a live thread's id where the owner would be. */
static void *pretend(void *unused)
{
	static int words[12];

	words[0] = 2;
	words[2] = getpid();
	words[4] = 0x7777;
	syscall(SYS_futex, words, 128, 2, NULL);
	return unused;
}

static SIDE void *await_work(void *unused)
{
	static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&journal);
	pthread_cond_wait(&cond, &journal);
	return unused;
}

static SIDE void *await_slot(void *unused)
{
	static sem_t slots;

	sem_init(&slots, 0, 0);
	sem_wait(&slots);
	return unused;
}

static void ownerless(void)
{
	start(pretend, "pretender");
	start(await_slot, "semaphore");
	for (int i = 0; i < 3; i++)
		start(await_work, "worker");
	doze();
}

static SIDE void *print(void *unused)
{
	fputs("never\n", stdout);
	return unused;
}

static void stream(void)
{
	flockfile(stdout);
	pthread_join(start(print, "printer"), NULL);
}

static SIDE void lock_file(int fd, off_t byte)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };

	MUST(!(is("flock") ? flock(fd, LOCK_EX) :
			     fcntl(fd, is("ofd") ? F_OFD_SETLKW : F_SETLKW, &range)));
}

/* The child holds the lock. Where ranges count, a bystander holds another byte. */
static void file_lock(void)
{
	int ready[2];

	MUST(!pipe(ready));
	for (int byte = is("flock"); byte < 2; byte++) {
		if (in_child()) {
			prctl(PR_SET_NAME, byte ? "child" : "bystander");
			lock_file(open("lock", O_RDWR | O_CREAT, 0600), byte);
			MUST(write(ready[1], "", 1) == 1);
			doze();
		}
		MUST(read(ready[0], bytes, 1) == 1);
	}
	lock_file(open("lock", O_RDWR), 1);
}

static void connect_ends(int ends[2])
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	socklen_t len = sizeof(address);
	int server;

	if (is("pipe")) {
		MUST(!pipe(ends));
	} else if (is("fifo")) {
		mkfifo("fifo", 0600);
		ends[0] = open("fifo", O_RDONLY | O_NONBLOCK);
		ends[1] = open("fifo", O_WRONLY);
		fcntl(ends[0], F_SETFL, 0);
	} else if (is("unix")) {
		MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	} else {
		server = socket(AF_INET, SOCK_STREAM, 0);
		ends[0] = socket(AF_INET, SOCK_STREAM, 0);
		MUST(!bind(server, (void *)&address, len) && !listen(server, 1));
		MUST(!getsockname(server, (void *)&address, &len));
		MUST(!connect(ends[0], (void *)&address, len));
		ends[1] = is("backlog") ? server : accept(server, NULL, NULL);
		if (!is("backlog"))
			close(server);
	}
}

/* Returns end @mine, and gives the other to a child that sleeps. */
static int talk(int mine)
{
	int ends[2];

	connect_ends(ends);
	if (in_child()) {
		close(ends[mine]);
		doze();
	}
	close(ends[!mine]);
	return ends[mine];
}

static void reads(void)
{
	MUST(read(talk(0), bytes, 1) == 1);
}

static void writes(void)
{
	for (int fd = talk(1);;)
		MUST(write(fd, bytes, sizeof(bytes)) > 0);
}

static void polls(void)
{
	MUST(poll(&(struct pollfd){ talk(0), POLLIN }, 1, -1) > 0);
}

static void selects(void)
{
	int fd = talk(0);
	fd_set set;

	FD_ZERO(&set);
	FD_SET(fd, &set);
	MUST(select(fd + 1, &set, NULL, NULL, NULL) > 0);
}

/* Any stop, even a debugger's, makes epoll_wait() fail with EINTR. */
static void epolls(void)
{
	int fd = talk(0), epoll = epoll_create1(0);
	struct epoll_event event = { EPOLLIN };

	epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
	MUST(epoll_wait(epoll, &event, 1, -1) > 0);
}

/* Waits for a child without reading what it writes. */
static void undrained(void)
{
	siginfo_t info;
	int ends[2];

	MUST(!pipe(ends));
	if (in_child())
		for (close(ends[0]);;)
			MUST(write(ends[1], bytes, sizeof(bytes)) > 0);
	close(ends[1]);
	if (is("waitid"))
		waitid(P_ALL, 0, &info, WEXITED);
	else
		wait(NULL);
}

static void vforks(void)
{
	if (!vfork()) {					       /* NOLINT */
		syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL); /* NOLINT */
		syscall(SYS_prctl, PR_SET_NAME, "child");
		doze();
	}
}

static void traced(void)
{
	if (in_child()) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGSTOP);
	}
	doze();
}

static SIDE void spin_on_flag(void)
{
	while (!*(volatile char *)bytes)
		;
}

static void spins(void)
{
	pthread_mutex_lock(&accounts);
	start(take, "waiter");
	spin_on_flag();
	NO_TAIL_CALL();
}

/* Leaves return addresses where a later frame has its locals. */
static SIDE void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	NO_TAIL_CALL();
}

/* pause() saves no register, so nothing below these two tells their frame pointers. */
static SIDE void fixed_frame(void)
{
	char room[200];

	__asm__ volatile("" : : "r"(room), "r"(__builtin_frame_address(0)) : "memory");
	pause();
	NO_TAIL_CALL();
}

static SIDE void growing_frame(void)
{
	char *room = alloca(100 * strlen(variant));

	__asm__ volatile("" : : "r"(room) : "memory");
	pause();
	NO_TAIL_CALL();
}

static SIDE void frames(void)
{
	litter(100);
	if (is("fixed"))
		fixed_frame();
	else
		growing_frame();
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "deadlock", deadlock },   { "rwlock", rwlock }, { "orphaned", orphaned },
		{ "shared", shared },	    { "stream", stream }, { "ownerless", ownerless },
		{ "lock", file_lock },	    { "read", reads },	  { "write", writes },
		{ "poll", polls },	    { "epoll", epolls },  { "select", selects },
		{ "undrained", undrained }, { "vfork", vforks },  { "spin", spins },
		{ "frames", frames },	    { "traced", traced },
	};

	variant = argc > 2 ? argv[2] : "";
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++)
		if (!strcmp(argv[1], ways[i].name))
			ways[i].run();
	return 1;
}
