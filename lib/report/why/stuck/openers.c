/* Who has a file, a pipe or a socket open. All descriptors are listed once, at first need. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/why/stuck/scene.h"

struct key {
	u64 device, inode;
};

/* It takes what is cached, since the file's server may be what is stuck. */
static u32 identify(int tid, int fd, struct key *key)
{
	struct statx st;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, fd);
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &st))
		return 0;
	*key = (struct key){ (u64)st.stx_dev_major << 32 | st.stx_dev_minor, st.stx_ino };
	return st.stx_mode & S_IFMT;
}

u32 kt_fd_type(int tid, int fd)
{
	return identify(tid, fd, &(struct key){ 0 });
}

static void add_process(struct kt_scene *scene, int pid)
{
	KT_AUTO_VEC kt_fd_numbers fds = { 0 };
	int tid = kt_live_thread(pid);

	scene->hidden |= kt_proc_list_fds(tid, &fds) == -EACCES;
	kt_vec_for_each(&fds, fd) {
		struct kt_stuck_opener **first, *opener;
		struct key key;

		if (!identify(tid, *fd, &key))
			continue;
		first = kt_map_put(&scene->openers, &key, sizeof(key));
		opener = kt_arena_new(&scene->arena, struct kt_stuck_opener);
		scene->failed |= !first || !opener;
		if (scene->failed)
			return;
		*opener = (struct kt_stuck_opener){ pid, tid, *fd, *first };
		*first = opener;
	}
}

static void add_all(struct kt_scene *scene)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_VEC kt_strings names = { 0 };

	scene->indexed = true;
	scene->hidden = kt_in_pid_namespace();
	scene->openers = KT_MAP(struct kt_stuck_opener *);
	kt_list_dir(AT_FDCWD, "/proc", &arena, &names);
	kt_vec_for_each(&names, name)
		if (atoi(*name) > 0 && atoi(*name) != getpid())
			add_process(scene, atoi(*name));
}

const struct kt_stuck_opener *kt_openers_of_socket(struct kt_scene *scene, int tid, int fd,
						   u64 inode)
{
	struct kt_stuck_opener **first;
	struct key key;

	if (!scene->indexed)
		add_all(scene);
	if (!identify(tid, fd, &key))
		return NULL;
	key.inode = inode ?: key.inode;
	first = kt_map_get(&scene->openers, &key, sizeof(key));
	return first ? *first : NULL;
}

const struct kt_stuck_opener *kt_openers_of(struct kt_scene *scene, int tid, int fd)
{
	return kt_openers_of_socket(scene, tid, fd, 0);
}

const char *kt_fd_text(struct kt_scene *scene, int tid, int fd)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	struct kt_proc_file found;

	if (kt_proc_file(&scene->files, tid, fd, &found))
		return kt_scene_printf(scene, "descriptor %d", fd);
	kt_open_file_text(&text, &found.file, UINT64_MAX);
	return kt_scene_printf(scene, "%s", kt_buf_str(&text));
}
