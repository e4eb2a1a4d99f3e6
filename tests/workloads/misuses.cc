/*
 * misuses WHAT...   does each in turn; tests/cmd/heap.bats knows the counts
 *
 * twice, stray, array, objects, single   a double free, a free of no block, and wrong deletes
 * crash, killed                          500 blocks of 100 bytes, and then a fault or SIGKILL
 * storm                                  forks, and kills children, among allocating threads
 * launch                                 starts "misuses keep" in six ways
 * grow                                   a chain of 50 reallocs, and an mremap
 * closes                                 closes all descriptors, and checks those that it opens
 */
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define APART extern "C" __attribute__((noinline))

struct object {
	~object() { count = count + 1; }
	static volatile int count;
};

volatile int object::count;
static void *volatile sink;
static char *volatile letters;
static object *volatile objects;
static char *self;

APART void make() { sink = malloc(72); }
APART void drop() { free(sink); object::count = 1; }
APART void drop_again() { free(sink); object::count = 2; }
APART void twice() { make(); drop(); drop_again(); }
APART void stray() { make(); sink = (char *)sink + 16; drop(); }
APART void array() { letters = new char[40]; delete letters; object::count = 3; }
APART void single() { letters = new char; delete[] letters; object::count = 4; }
APART void many() { objects = new object[5]; delete objects; object::count = 5; }

APART void keep()
{
	for (int i = 0; i < 500; i++)
		sink = malloc(100);
}

APART void spin(int rounds)
{
	for (int i = 0; i < rounds; i++) {
		void *volatile block = malloc(24 + i % 500);

		block = realloc(block, 600);
		free(block);
	}
}

APART void work(int rounds)
{
	for (int i = 0; i < rounds; i++) {
		std::string *volatile text = new std::string;

		delete text;
	}
}

APART void storm()
{
	std::thread threads[3];

	for (auto &thread : threads)
		thread = std::thread([] { work(20000); });
	for (int i = 0; i < 20; i++) {
		int ready[2], child = pipe(ready) ? -1 : fork();
		char byte;

		if (child < 0)
			exit(1);
		if (!child) {
			keep();
			close(ready[1]);
			for (;;)
				spin(100);
		}
		close(ready[1]);
		if (read(ready[0], &byte, 1) || close(ready[0]))
			exit(1);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
	for (auto &thread : threads)
		thread.join();
}

APART void launch()
{
	std::string command = std::string("'") + self + "' keep";
	char *argv[] = { self, (char *)"keep", NULL }, *no_env[] = { NULL };
	pid_t child;

	if (system(command.c_str()) || pclose(popen(command.c_str(), "r")) ||
	    posix_spawn(&child, self, NULL, NULL, argv, no_env) || wait(NULL) < 0)
		exit(1);
	if (!vfork()) {
		execve(self, argv, no_env);
		_exit(1);
	}
	wait(NULL);
	if (!fork()) {
		execlp("no such program", "", (char *)NULL);
		execle(self, self, "keep", (char *)NULL, no_env);
	}
	wait(NULL);
	clearenv();
	execv(self, argv);
}

APART void grow()
{
	void *pages = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	make();
	for (int i = 1; i <= 50; i++)
		sink = realloc(sink, 1000 * i);
	drop();
	munmap(mremap(pages, 1 << 20, 3 << 20, MREMAP_MAYMOVE), 1 << 20);
}

APART void closes()
{
	make();
	for (int fd = 3; fd < 2000; fd++)
		close(fd);
	for (int fd = 3; fd < 10; fd++)
		if (open(self, O_RDONLY) != fd)
			exit(1);
	std::thread(keep).join();
	for (int fd = 3; fd < 10; fd++)
		if (lseek(fd, 0, SEEK_CUR))
			exit(1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)();
	} jobs[] = {
		{ "twice", twice },
		{ "stray", stray },
		{ "array", array },
		{ "objects", many },
		{ "single", single },
		{ "keep", keep },
		{ "storm", storm },
		{ "launch", launch },
		{ "grow", grow },
		{ "closes", closes },
		{ "crash", [] { keep(), raise(SIGSEGV); } },
		{ "killed", [] { keep(), raise(SIGKILL); } },
	};

	self = argv[0];
	for (int i = 1; i < argc; i++)
		for (auto &job : jobs)
			if (!strcmp(argv[i], job.name))
				job.run();
	return 0;
}
