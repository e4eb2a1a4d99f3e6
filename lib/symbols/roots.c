#include "symbols/roots.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_ROOTS 256
#define GRACE_NS NSEC_PER_SEC /* a container's other tasks end just after its first */

static void drop(struct kt_roots *roots, size_t index)
{
	struct kt_root *root = &roots->held.items[index];

	kt_closep(&root->fd);
	kt_closep(&root->namespace_fd);
	memmove(root, root + 1, (--roots->held.len - index) * sizeof(*root));
}

void kt_roots_hold(struct kt_roots *roots, int pid)
{
	char top[32], space[32];
	struct stat ours, theirs, folder;
	struct kt_root root = { .holder = pid };

	snprintf(top, sizeof(top), "/proc/%d/root", pid);
	snprintf(space, sizeof(space), "/proc/%d/ns/mnt", pid);
	if (stat(space, &theirs) || stat("/proc/self/ns/mnt", &ours) ||
	    theirs.st_ino == ours.st_ino || stat(top, &folder))
		return;
	kt_vec_for_each(&roots->held, old) {
		if (old->namespace_inode != theirs.st_ino || old->inode != folder.st_ino)
			continue;
		old->holder = old->drop_at ? pid : old->holder;
		old->drop_at = 0;
		return;
	}
	if (roots->held.len == MAX_ROOTS)
		drop(roots, 0);
	if (kt_vec_reserve(&roots->held, roots->held.len + 1))
		return;
	root.fd = open(top, O_PATH | O_CLOEXEC);
	root.namespace_fd = open(space, O_RDONLY | O_CLOEXEC);
	root.namespace_inode = theirs.st_ino;
	root.inode = folder.st_ino;
	roots->held.items[roots->held.len++] = root;
	if (root.fd < 0)
		drop(roots, roots->held.len - 1);
}

void kt_roots_note_exit(struct kt_roots *roots, int pid, u64 ts)
{
	for (size_t i = roots->held.len; i--;) {
		struct kt_root *root = &roots->held.items[i];

		if (root->drop_at && root->drop_at < ts)
			drop(roots, i);
		else if (root->holder == pid)
			root->drop_at = ts + GRACE_NS;
	}
}

void kt_roots_fini(struct kt_roots *roots)
{
	while (roots->held.len)
		drop(roots, roots->held.len - 1);
	kt_vec_fini(&roots->held);
}
