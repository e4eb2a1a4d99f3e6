/*
 * Makes system calls whose arguments are known, in the current folder.
 *
 *	syscall_mix		paths of every sort, threads, children and a signal
 *	syscall_mix loop N	N each of getppid, write and a failing access
 *	syscall_mix int80	one 32-bit getpid
 *	syscall_mix thread-exec	a second thread runs /bin/true
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

/* A copy of @text on a page that has not been mapped in. */
static char *untouched(const char *text)
{
	char name[] = "untouched";
	int fd = memfd_create(name, 0);
	char *page;

	check(fd >= 0 && write(fd, text, strlen(text) + 1) > 0, "memfd");
	page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);
	check(page != MAP_FAILED, "mmap");
	close(fd);
	return page;
}

static void use_paths(void)
{
	char long_path[3001];
	struct stat st;
	int fd = openat(AT_FDCWD, untouched("cold-file"), O_WRONLY | O_CREAT | O_TRUNC, 0640);

	check(fd >= 0 && !syscall(SYS_newfstatat, fd, "", &st, AT_EMPTY_PATH), "open");
	close(fd);
	check(!mkdirat(AT_FDCWD, untouched("cold-dir"), 0750), "mkdir");
	check(!renameat(AT_FDCWD, untouched("cold-file"), AT_FDCWD, untouched("cold-dir/moved")),
	      "rename");
	check(!symlinkat(untouched("cold-target"), AT_FDCWD, untouched("cold-link")), "symlink");
	check(!fstatat(AT_FDCWD, untouched("cold-link"), &st, AT_SYMLINK_NOFOLLOW), "stat");
	check(!unlinkat(AT_FDCWD, untouched("cold-link"), 0), "unlink");
	check(!unlinkat(AT_FDCWD, "cold-dir/moved", 0), "unlink");
	check(!unlinkat(AT_FDCWD, untouched("cold-dir"), AT_REMOVEDIR), "rmdir");

	check(openat(AT_FDCWD, "odd \"name\"\033[31m\n", O_RDONLY | O_DIRECTORY) < 0, "odd");
	check(syscall(SYS_openat, AT_FDCWD, 8, O_RDONLY) < 0, "bad address");
	for (size_t i = 0; i < sizeof(long_path); i++)
		long_path[i] = i % 100 == 99 ? '/' : 'x';
	memcpy(long_path + sizeof(long_path) - 4, "end", 4);
	check(openat(AT_FDCWD, long_path, O_RDONLY) < 0, "long");
}

static void *in_thread(void *unused)
{
	for (int i = 0; i < 25; i++)
		syscall(SYS_getppid);
	return unused;
}

static void on_signal(int signal)
{
	(void)signal;
}

static void run_child(char **argv)
{
	pid_t child = fork();

	if (!child) {
		execv("/bin/true", argv);
		_exit(1);
	}
	check(waitpid(child, NULL, 0) == child, "wait");
}

static void use_tasks(void)
{
	char name[] = "true", digits[10][2] = { 0 }, *words[11] = { name };
	pthread_t thread;

	check(!pthread_create(&thread, NULL, in_thread, NULL) && !pthread_join(thread, NULL),
	      "thread");
	signal(SIGUSR1, on_signal);
	kill(getpid(), SIGUSR1);
	run_child((char *[]){ untouched("cold-true"), "two words", NULL });
	for (int i = 1; i < 10; i++) {
		digits[i][0] = (char)('0' + i);
		words[i] = digits[i];
	}
	run_child(words);
	usleep(60000);
}

static void loop(long count)
{
	int fd = open("/dev/null", O_WRONLY);

	for (long i = 0; i < count; i++) {
		syscall(SYS_getppid);
		check(write(fd, "x", 1) == 1, "write");
		syscall(SYS_faccessat, AT_FDCWD, "/no/such/file", F_OK);
	}
}

static int call_32_bit(void)
{
	long result = 20; /* getpid there, and writev here */

#ifdef __x86_64__
	__asm__ volatile("int $0x80" : "+a"(result) : : "memory", "r8", "r9", "r10", "r11");
#endif
	return result != getpid();
}

/* The C library would make newfstatat of these. */
static void use_old_stat(void)
{
#ifdef SYS_stat
	char file[] = "/etc/passwd", link[] = "/etc/group";
	struct stat st;

	check(!syscall(SYS_stat, file, &st) && !syscall(SYS_lstat, link, &st), "stat");
#endif
}

static void *exec_true(void *unused)
{
	execl("/bin/true", "true", NULL);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 3 && !strcmp(argv[1], "loop")) {
		loop(atol(argv[2]));
	} else if (argc == 2 && !strcmp(argv[1], "int80")) {
		return call_32_bit();
	} else if (argc == 2 && !strcmp(argv[1], "old-stat")) {
		use_old_stat();
	} else if (argc == 2 && !strcmp(argv[1], "thread-exec")) {
		check(!pthread_create(&thread, NULL, exec_true, NULL), "thread");
		pthread_join(thread, NULL);
		return 1;
	} else {
		use_paths();
		use_tasks();
	}
	return 0;
}
