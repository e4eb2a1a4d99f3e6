/* Finds a cgroup by its path, its systemd unit or its container. No daemon is asked. */
#include <fcntl.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/file.h"
#include "base/suggest.h"
#include "plan/target/target.h"

#define MAX_LIST ((size_t)64 << 20)

static void free_strings(kt_strings *strings)
{
	kt_vec_fini(strings);
}

int kt_group_members(const char *path, kt_tids *pids)
{
	KT_CLEANUP(free_strings) kt_strings groups = { 0 };
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc =
		kt_cgroup_list(path, &arena, &groups) == -ENOMEM ? -ENOMEM : 0; /* it may be gone */
	char *rest;

	/* A threaded group lists no processes; the domain above it has them all. */
	kt_vec_for_each(&groups, group) {
		KT_AUTO_CLOSE int fd = kt_cgroup_open(*group);

		if (fd >= 0)
			kt_read_at(fd, "cgroup.procs", MAX_LIST, &text);
	}
	rest = text.data;
	for (const char *line; !rc && (line = kt_next_line(&rest));)
		rc = kt_vec_push(pids, atoi(line));
	return rc;
}

struct search {
	const char *name;
	kt_strings groups; /* all of them */
	const char *found;
	struct kt_arena arena;
	struct kt_err *err;
};

static void end_search(struct search *search)
{
	kt_vec_fini(&search->groups);
	kt_arena_fini(&search->arena);
}

static int not_found(struct search *search, const struct kt_suggest *near, const char *what,
		     const char *advice)
{
	kt_err_set(search->err, true, "no %s '%s'", what, search->name);
	if (!kt_suggest_append(near, search->err))
		kt_err_append(search->err, "; %s", advice);
	if (kt_in_cgroup_namespace())
		kt_err_append(
			search->err,
			". ktrace is in a cgroup namespace, which hides the rest of the machine's groups; use the host's (--cgroupns=host)");
	return -ENOENT;
}

/* By its path in the hierarchy, or by its folder. */
static int find_path(struct search *search)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, mount = { 0 };
	const char *name = search->name + (kt_starts_with(search->name, "0::") ? 3 : 0);
	const char *folder =
		kt_arena_printf(&search->arena, "%s/%s", kt_cgroup_mount(&mount), name);
	struct kt_suggest near = { .wanted = name };
	const char *path = kt_cgroup_at(name, &text);

	if (!path && folder)
		path = kt_cgroup_at(folder, &text);
	if (path)
		return (search->found = kt_arena_strdup(&search->arena, path)) ?
			       0 :
			       kt_nomem(search->err);
	kt_vec_for_each(&search->groups, group)
		kt_suggest_offer(&near, *group + (*name != '/'));
	return not_found(search, &near, "cgroup has the path",
			 "/proc/PID/cgroup shows a process's");
}

static size_t depth_of(const char *path)
{
	size_t depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

static bool has_unit_type(const char *name)
{
	static const char *const types[] = { ".service", ".scope", ".slice",
					     ".socket",	 ".mount", ".swap" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (kt_ends_with(name, types[i]))
			return true;
	return false;
}

/* The system's own comes before a user's or a container's, which lie deeper. */
static int find_unit(struct search *search)
{
	const char *unit = kt_arena_printf(&search->arena, "%s%s", search->name,
					   has_unit_type(search->name) ? "" : ".service");
	struct kt_suggest near = { .wanted = unit };

	if (!unit)
		return kt_nomem(search->err);
	kt_vec_for_each(&search->groups, group) {
		const char *name = basename(*group);

		/* systemd marks a name that a controller's file could have, such as cpu.service. */
		if (!kt_streq(name + (*name == '_'), unit))
			kt_suggest_offer(&near, name);
		else if (!search->found)
			search->found = *group;
		else if (depth_of(*group) == depth_of(search->found))
			return kt_mistake(
				search->err,
				"both %s and %s are such a unit; choose one with --cgroup",
				search->found, *group);
	}
	search->name = unit;
	return search->found ? 0 :
			       not_found(search, &near, "running unit is called",
					 "'systemctl status' shows them");
}

/* The id of the container whose topmost group this is, or NULL. */
static const char *container_at(struct search *search, const char *path)
{
	size_t len = 0;
	const char *id = kt_cgroup_container(basename(path), &len);

	return id ? kt_arena_dup(&search->arena, id, len) : NULL;
}

static int find_container(struct search *search)
{
	/* kubectl shows an id as RUNTIME://ID. */
	const char *wanted = strstr(search->name, "://") ? basename(search->name) : search->name;
	const char *first = NULL, *other = NULL, *namesake = NULL;

	kt_vec_for_each(&search->groups, group) {
		const char *id = container_at(search, *group);

		/* Without systemd, runc and crun call the group just what the container is called.
		 */
		if (!namesake && kt_streq(basename(*group), wanted))
			namesake = *group;
		if (!id || !kt_starts_with(id, wanted))
			continue;
		if (!first || kt_streq(id, wanted))
			search->found = *group;
		if (kt_streq(id, wanted))
			return 0;
		first = first ?: id;
		other = kt_streq(id, first) ? other : id;
	}
	if (namesake)
		search->found = namesake;
	else if (other)
		return kt_mistake(search->err, "'%s' starts both %s and %s; give more of the id",
				  wanted, first, other);
	return search->found ?
		       0 :
		       not_found(search, &(struct kt_suggest){ 0 },
				 "running container has an id that starts with",
				 "give the id that 'docker ps' or the like shows, not the name");
}

static const struct {
	const char *noun;
	int (*find)(struct search *search);
} kinds[] = {
	[KT_GROUP_PATH] = { "cgroup", find_path },
	[KT_GROUP_UNIT] = { "unit", find_unit },
	[KT_GROUP_CONTAINER] = { "container", find_container },
};

static int check_members(const char *path, struct kt_err *err)
{
	kt_tids pids = { 0 };
	int rc = kt_group_members(path, &pids) ? kt_nomem(err) : 0;

	kt_vec_for_each(&pids, pid)
		if (!rc && !*pid)
			rc = kt_fail(
				err, -EOPNOTSUPP,
				"%s has processes that this pid namespace cannot see; use the host's (--pid=host)",
				path);
	kt_vec_fini(&pids);
	return rc;
}

int kt_target_group(struct kt_plan *plan, enum kt_group_kind kind, const char *name,
		    struct kt_err *err)
{
	KT_CLEANUP(end_search) struct search search = { name, .err = err };
	KT_AUTO_BUF struct kt_buf mount = { 0 };
	struct kt_target *target = &plan->target;
	int rc;

	if (target->cgroup)
		return kt_mistake(err,
				  "a run has one group; to trace several, name one above them");
	if (!*name || kt_ends_with(name, "://"))
		return kt_mistake(err, "the name of the %s is empty", kinds[kind].noun);
	if (!kt_cgroup_mount(&mount))
		return kt_fail(
			err, -EOPNOTSUPP,
			"groups are found in cgroup v2, which is not mounted here; attach with -x and --children instead");
	rc = kt_cgroup_list("/", &search.arena, &search.groups) == -ENOMEM ?
		     kt_nomem(err) :
		     kinds[kind].find(&search);
	rc = rc ?: check_members(search.found, err);
	if (rc)
		return rc;
	target->group_label = kt_arena_printf(&plan->arena, "%s %s", kinds[kind].noun, search.name);
	target->cgroup = kt_arena_strdup(&plan->arena, search.found);
	return target->group_label && target->cgroup ? 0 : kt_nomem(err);
}
