/* The memory that is left, from made-up copies of /proc and of both kinds of cgroup. */
#include "base/memory.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/unit.h"

static char top[32];

static void put(const char *path, const char *text)
{
	KT_AUTO_FREE char *copy = strdup(path);
	FILE *file;

	for (char *slash = copy; slash && (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(copy, 0700);
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static int enter_folder(void **state)
{
	(void)state;
	snprintf(top, sizeof(top), "/tmp/memory-XXXXXX");
	return mkdtemp(top) ? chdir(top) : -1;
}

static int remove_one(const char *path, const struct stat *st, int type, struct FTW *at)
{
	(void)st;
	(void)type;
	(void)at;
	return remove(path);
}

static int remove_folder(void **state)
{
	(void)state;
	return nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void nothing_known_is_no_limit(void **state)
{
	(void)state;
	assert_int_equal(kt_memory_left("proc").machine, UINT64_MAX);
	put("proc/meminfo", "MemTotal:  900 kB\nMemFree:  1 kB\nMemAvailable:     300 kB\n");
	assert_int_equal(kt_memory_left("proc").machine, 300 * 1024);
	assert_int_equal(kt_memory_left("proc").cgroup, UINT64_MAX);
}

static void the_tightest_ancestor_counts(void **state)
{
	(void)state;
	put("proc/self/cgroup", "0::/a/b/c\n");
	put("proc/self/mountinfo", "1 0 0:1 / / rw - ext4 /dev/vda rw\n"
				   "2 1 0:2 / v2 rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
	put("v2/a/b/c/memory.max", "max\n");
	put("v2/a/b/memory.max", "5000\n");
	put("v2/a/b/memory.current", "100\n");
	put("v2/a/memory.max", "9000\n");
	put("v2/a/memory.current", "8000\n");
	put("v2/a/memory.stat", "anon 7000\nfile 900\ninactive_file 200\nactive_file 300\n");
	assert_int_equal(kt_memory_left("proc").cgroup, 1500);
	put("v2/a/b/c/memory.high", "700\n");
	assert_int_equal(kt_memory_left("proc").cgroup, 700);
	put("v2/a/b/c/memory.current", "800\n");
	assert_int_equal(kt_memory_left("proc").cgroup, 0);
}

static void a_container_of_version_1_sees_only_its_own_group(void **state)
{
	(void)state;
	put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/\n");
	put("proc/self/mountinfo", "2 1 0:2 /docker/abc cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
				   "3 1 0:3 /docker/ab near rw - cgroup cgroup rw,memory\n"
				   "4 1 0:3 /docker/abc v1 rw - cgroup cgroup rw,memory\n");
	put("v1/memory.limit_in_bytes", "9223372036854771712\n");
	put("v1/memory.usage_in_bytes", "1000\n");
	put("v1/memory.stat", "inactive_file 1\nhierarchical_memory_limit 4000\n"
			      "total_inactive_file 100\ntotal_active_file 50\n");
	assert_int_equal(kt_memory_left("proc").cgroup, 3150);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(nothing_known_is_no_limit),
		IN_FOLDER(the_tightest_ancestor_counts),
		IN_FOLDER(a_container_of_version_1_sees_only_its_own_group),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
