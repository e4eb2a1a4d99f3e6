/*
 * entries ALLOCATE:FREE...   for each pair of names, 20 blocks of 1,000 bytes that are freed at
 *                            once; they come from $LIBRARY if that is set
 * entries throws             catches the bad_alloc of a new that asks for too much
 * entries mixed              holds blocks of two sizes, from one new, and frees them unsized
 */
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <new>

typedef long entry(long, long, long, long);

static volatile size_t too_much = (size_t)1 << 60;
static char *volatile held[2];

extern "C" __attribute__((noinline)) void grab(const char *name, entry *allocate, entry *release)
{
	for (int i = 0; i < 20; i++) {
		long block;

		if (strstr(name, "reallocarray"))
			block = allocate(0, 10, 100, 0);
		else if (strstr(name, "calloc") || strstr(name, "mallocn"))
			block = allocate(10, 100, 0, 0);
		else if (strstr(name, "memalign") || strstr(name, "aligned_alloc"))
			block = allocate(8, 1000, 0, 0);
		else
			block = allocate(1000, strstr(name, "align") ? 8 : 0, 0, 0);
		release(block, 1000, 0, 0);
	}
}

static int throws()
{
	try {
		held[0] = new char[too_much];
	} catch (const std::bad_alloc &) {
		return 0;
	}
	return 1;
}

extern "C" __attribute__((noinline)) int mixed()
{
	for (int i = 0; i < 2; i++)
		held[i] = new char[100 << i];
	delete[] held[0];
	return 0;
}

int main(int argc, char **argv)
{
	const char *path = getenv("LIBRARY");
	void *library = path ? dlopen(path, RTLD_NOW) : RTLD_DEFAULT;

	if (argc == 2 && !strchr(argv[1], ':'))
		return strcmp(argv[1], "throws") == 0 ? throws() : mixed();
	for (int i = 1; i < argc; i++) {
		const char *name = strsep(&argv[i], ":");
		void *allocate = dlsym(library, name), *release = dlsym(library, argv[i]);

		if (!allocate || !release)
			return 1;
		grab(name, (entry *)allocate, (entry *)release);
	}
	return 0;
}
