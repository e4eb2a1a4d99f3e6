#include "base/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"

#define MAX_TEXT ((size_t)16 << 20)
#define NO_LIMIT UINT64_MAX

/* In version 1, memory.stat also has the least limit of the ancestors that a container hides. */
static const struct hierarchy {
	const char *type, *controller;
	const char *limits[2], *usage, *caches[2];
} hierarchies[] = {
	{ "cgroup2",
	  "",
	  { "memory.max", "memory.high" },
	  "memory.current",
	  { "\nactive_file ", "\ninactive_file " } },
	{ "cgroup",
	  "memory",
	  { "memory.limit_in_bytes" },
	  "memory.usage_in_bytes",
	  { "\ntotal_active_file ", "\ntotal_inactive_file " } },
};

/* Starts with a newline, so that every line does. A missing file is empty. */
static char *read_text(const char *dir, const char *file, struct kt_buf *text)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	text->len = 0;
	kt_buf_putc(text, '\n');
	kt_read_at(AT_FDCWD, path, MAX_TEXT, text);
	return (char *)kt_buf_str(text);
}

static u64 number_after(const char *text, const char *key, u64 missing)
{
	const char *at = strstr(text, key);
	char *end;
	u64 number = at ? strtoull(at += strlen(key), &end, 10) : 0;

	return at && end != at ? number : missing;
}

static u64 left_in_group(const struct hierarchy *kind, const char *dir)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	u64 limit = NO_LIMIT, used, other;
	const char *stat;

	for (size_t i = 0; i < ARRAY_SIZE(kind->limits) && kind->limits[i]; i++) {
		other = number_after(read_text(dir, kind->limits[i], &text), "\n", NO_LIMIT);
		limit = kt_min(limit, other);
	}
	if (limit == NO_LIMIT)
		return limit;
	used = number_after(read_text(dir, kind->usage, &text), "\n", 0);
	stat = read_text(dir, "memory.stat", &text);
	other = number_after(stat, "\nhierarchical_memory_limit ", NO_LIMIT);
	limit = kt_min(limit, other);
	other = number_after(stat, kind->caches[0], 0) + number_after(stat, kind->caches[1], 0);
	used -= kt_min(used, other);
	return limit - kt_min(limit, used);
}

/* Whether @word is in a list with commas. */
static bool is_among(const char *word, const char *list)
{
	for (size_t len;; list += len + 1) {
		len = strcspn(list, ",");
		if (len == strlen(word) && !strncmp(list, word, len))
			return true;
		if (!list[len])
			return false;
	}
}

/* Each line is "ID:CONTROLLERS:PATH". */
static const char *own_group(const struct hierarchy *kind, char *rest)
{
	for (char *line; (line = kt_next_line(&rest));) {
		const char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (line && is_among(kind->controller, controllers))
			return line;
	}
	return NULL;
}

/* Fills @dir if this line of mountinfo shows @group, and returns the mount point's length. */
static size_t find_group(const struct hierarchy *kind, const char *group, const char *mount,
			 char dir[2 * PATH_MAX])
{
	char root[PATH_MAX], point[PATH_MAX], type[16], options[256];
	const char *tail = strstr(mount, " - ");
	size_t len;

	if (!tail || sscanf(tail, " - %15s %*s %255s", type, options) != 2 ||
	    !kt_streq(type, kind->type) ||
	    (*kind->controller && !is_among(kind->controller, options)) ||
	    sscanf(mount, "%*s %*s %*s %4095s %4095s", root, point) != 2)
		return 0;
	len = kt_streq(root, "/") ? 0 : strlen(root);
	if (strncmp(group, root, len) || (group[len] && group[len] != '/'))
		return 0;
	snprintf(dir, 2 * (size_t)PATH_MAX, "%s%s", point, group + len);
	return strlen(point);
}

static u64 left_in_hierarchy(const struct hierarchy *kind, const char *proc)
{
	KT_AUTO_BUF struct kt_buf groups = { 0 }, mounts = { 0 };
	const char *group = own_group(kind, read_text(proc, "self/cgroup", &groups));
	char *rest = group ? read_text(proc, "self/mountinfo", &mounts) : NULL;
	char dir[2 * PATH_MAX];
	u64 least = NO_LIMIT;
	size_t top = 0;

	for (const char *line; !top && (line = kt_next_line(&rest));)
		top = find_group(kind, group, line, dir);
	while (top) {
		u64 left = left_in_group(kind, dir);

		least = kt_min(least, left);
		if (strlen(dir) <= top)
			break;
		*strrchr(dir, '/') = '\0';
	}
	return least;
}

struct kt_memory kt_memory_left(const char *proc)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	u64 kb = number_after(read_text(proc, "meminfo", &text), "\nMemAvailable:", NO_LIMIT);
	struct kt_memory memory = { kb == NO_LIMIT ? kb : kb * 1024, NO_LIMIT };

	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++) {
		u64 left = left_in_hierarchy(&hierarchies[i], proc);

		memory.cgroup = kt_min(memory.cgroup, left);
	}
	return memory;
}
