/*
 * What a futex is, and who owns it. The kernel knows no owner, but glibc's objects record theirs.
 * One is named only if the object's other fields, the call and the owner all fit as well.
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/tasks.h"
#include "report/why/stuck/scene.h"
#include "symbols/demangle.h"

#define LOCK_PI2 13

/* Bits of a mutex's kind. */
#define TYPE_MASK 3
#define ROBUST 16
#define INHERITS 32
#define PROTECTS 64
#define SHARED 128
#define ELISION (256 | 512)
#define CEILING_MASK 0xfff80000U /* of a lock word, with PROTECTS */

/* Bits of an rwlock's count of readers. */
#define WRITER_HOLDS 3

/* A thread's robust list is this far at most from the word that a join waits on, */
#define NEAR_JOIN_WORD 64
/* and from the start of its descriptor. */
#define DESCRIPTOR_BYTES 1024
/* glibc's frames for taking a mutex fit in this. */
#define LOCKING_FRAMES 128
#define MAX_TID (1 << 22)

static int operation(const struct kt_waiter *thread)
{
	return (int)kt_arg(thread, 1) & FUTEX_CMD_MASK;
}

static bool is_private(const struct kt_waiter *thread)
{
	return kt_arg(thread, 1) & FUTEX_PRIVATE_FLAG;
}

static bool is_plain_wait(const struct kt_waiter *thread)
{
	return operation(thread) == FUTEX_WAIT || operation(thread) == FUTEX_WAIT_BITSET;
}

static u32 expected(const struct kt_waiter *thread)
{
	return (u32)kt_arg(thread, 2);
}

static bool peek(const struct kt_waiter *thread, u64 addr, void *to, size_t len)
{
	return kt_peek(thread->tid, addr, to, len) == len;
}

static struct kt_waiter *sibling(const struct kt_waiter *thread, u32 inner_id)
{
	struct kt_waiter **found = kt_map_get_int(&thread->process->inner_ids, inner_id);

	return found && (*found)->seen.pulse.state != 'Z' ? *found : NULL;
}

/* Variables lie after the code of their file, so each function on the stack shows one such file. */
static const char *variable_at(struct kt_scene *scene, const struct kt_waiter *thread, u64 addr)
{
	const struct kt_task *task = kt_procs_find(scene->trace->procs, thread->process->pid);
	KT_AUTO_BUF struct kt_buf name = { 0 };

	for (u32 i = 0; task && i < thread->seen.user.nr_user; i++) {
		u64 ip = thread->seen.user.user[i], linked;
		const struct kt_mapping *code = ip < addr ? kt_task_mapping(task, ip) : NULL;
		const struct kt_module *module =
			code ? kt_modules_find(&scene->modules, code) : NULL;
		const struct kt_elf_symbol *symbol;

		if (!module || !module->elf ||
		    !kt_elf_offset_to_addr(module->elf, ip - code->start + code->offset, &linked))
			continue;
		linked += addr - ip;
		symbol = kt_elf_symbol_at(module->elf, linked);
		if (!symbol || symbol->type != STT_OBJECT || linked - symbol->addr >= symbol->size)
			continue;
		kt_demangle(&name, symbol->name, false);
		if (linked != symbol->addr && symbol->size > sizeof(pthread_rwlock_t))
			kt_buf_printf(&name, "+0x%" PRIx64, linked - symbol->addr);
		return kt_scene_printf(scene, "%s", kt_buf_str(&name));
	}
	return kt_scene_printf(scene, "0x%" PRIx64, addr);
}

/* With no @owner, @unknown says why. */
static bool waits_on(struct kt_scene *scene, struct kt_waiter *thread, const char *what, u64 addr,
		     const struct kt_waiter *owner, const char *unknown)
{
	struct kt_wait *wait = &thread->wait;

	wait->object = kt_scene_printf(scene, "%s %s", what, variable_at(scene, thread, addr));
	wait->timed = kt_arg(thread, 3);
	wait->unknown = owner ? NULL : unknown;
	wait->inside = !owner && is_private(thread);
	if (owner)
		kt_wait_add_holder(scene, wait, owner->process->pid, owner->tid);
	return true;
}

bool kt_on_condition(struct kt_scene *scene, struct kt_waiter *thread)
{
	return kt_is_in_libc(scene, thread, "pthread_cond_") &&
	       waits_on(scene, thread, "condition variable", kt_arg(thread, 0), NULL,
			"a condition variable has no owner");
}

bool kt_on_barrier(struct kt_scene *scene, struct kt_waiter *thread)
{
	return kt_is_in_libc(scene, thread, "barrier_wait") &&
	       waits_on(scene, thread, "barrier", kt_arg(thread, 0), NULL,
			"a barrier does not say who has yet to come");
}

/* sem_wait() jumps to a function that has no name in a stripped library. */
bool kt_on_semaphore(struct kt_scene *scene, struct kt_waiter *thread)
{
	struct {
		u32 value, waiters, shared;
	} sem;
	bool fits = operation(thread) == FUTEX_WAIT_BITSET && !expected(thread) &&
		    kt_is_in_libc(scene, thread, ".so") &&
		    peek(thread, kt_arg(thread, 0), &sem, sizeof(sem)) && !sem.value &&
		    sem.waiters && sem.waiters <= thread->process->threads.len &&
		    sem.shared == (is_private(thread) ? 0 : SHARED);

	return (fits || kt_is_in_libc(scene, thread, "sem_")) &&
	       waits_on(scene, thread, "semaphore", kt_arg(thread, 0), NULL,
			"a semaphore has no owner");
}

/* The owner's id, or 0 if this is no locked mutex. */
static u32 owner_of(const struct __pthread_mutex_s *mutex)
{
	int kind = mutex->__kind & ~(SHARED | ELISION);
	u32 word = (u32)mutex->__lock, owner = (u32)mutex->__owner;

	if (kind & ~(TYPE_MASK | ROBUST | INHERITS | PROTECTS) || !mutex->__nusers ||
	    owner > MAX_TID ||
	    ((kind & TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE ? !mutex->__count : mutex->__count > 1))
		return 0;
	if (kind & (ROBUST | INHERITS))
		return (word & FUTEX_TID_MASK) == owner ? owner : 0;
	if (mutex->__list.__prev || mutex->__list.__next)
		return 0;
	return (word & ~(kind & PROTECTS ? CEILING_MASK : 0)) == 2 ? owner : 0;
}

/* The device and inode of what is mapped at @addr, as they stand in a line of maps. */
static const char *mapped_object(struct kt_scene *scene, int tid, u64 addr)
{
	char *rest = kt_proc_read(&scene->text, tid, "maps"), device[16];
	u64 start, end, inode;

	for (const char *line; (line = kt_next_line(&rest));)
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*s %15s %" SCNu64, &start, &end,
			   device, &inode) == 4 &&
		    addr >= start && addr < end && inode)
			return kt_scene_printf(scene, " %s %" PRIu64 " ", device, inode);
	return NULL;
}

static u64 pid_namespace(int tid)
{
	char path[32];
	struct stat st;

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", tid);
	return stat(path, &st) ? 0 : st.st_ino;
}

/* The threads that a process in another pid namespace could know by an id. */
static void list_neighbours(const struct kt_waiter *thread, kt_tids *tids)
{
	KT_AUTO_ARENA struct kt_arena arena = { 0 };
	KT_AUTO_VEC kt_strings names = { 0 };
	u64 ours = pid_namespace(thread->tid);

	kt_list_dir(AT_FDCWD, "/proc", &arena, &names);
	kt_vec_for_each(&names, name)
		if (atoi(*name) > 0 && pid_namespace(atoi(*name)) == ours)
			kt_list_threads(atoi(*name), tids);
}

/* An owner in another process must have the same memory mapped. */
static void add_outside_owner(struct kt_scene *scene, struct kt_waiter *thread, u64 addr, u32 id)
{
	const char *object = mapped_object(scene, thread->tid, addr);
	size_t depth = thread->process->depth;
	KT_AUTO_VEC kt_tids tids = { 0 };

	if (object && depth)
		list_neighbours(thread, &tids);
	else if (object)
		scene->failed |= !!kt_vec_push(&tids, (int)id);
	kt_vec_for_each(&tids, tid) {
		const char *status = kt_proc_read(&scene->text, *tid, "status");
		int pid = atoi(kt_proc_field(status, "Tgid:"));

		if (kt_id_at_depth(status, "NSpid:", depth) == (int)id &&
		    kt_glimpser_can_read(&scene->glimpser, pid) &&
		    strstr(kt_proc_read(&scene->text, *tid, "maps"), object)) {
			kt_wait_add_holder(scene, &thread->wait, pid, *tid);
			thread->wait.unknown = NULL;
			return;
		}
	}
}

static bool waits_on_mutex(struct kt_scene *scene, struct kt_waiter *thread, u64 addr, u32 id)
{
	const struct kt_waiter *owner = sibling(thread, id);

	waits_on(scene, thread, "mutex", addr, owner,
		 kt_scene_printf(scene,
				 "thread %u locked it, and has ended or was left behind by a fork",
				 id));
	thread->wait.inside = false;
	if (!owner && !is_private(thread))
		add_outside_owner(scene, thread, addr, id);
	return true;
}

static bool inherits(const struct kt_waiter *thread)
{
	return operation(thread) == FUTEX_LOCK_PI || operation(thread) == LOCK_PI2;
}

/* In such a wait the word has the owner's id by the kernel's own rule. 0 for any other. */
static u32 inheriting_owner(const struct kt_waiter *thread)
{
	u32 word;

	return kt_calls(thread, "futex") && inherits(thread) &&
			       peek(thread, kt_arg(thread, 0), &word, sizeof(word)) ?
		       word & FUTEX_TID_MASK :
		       0;
}

/*
 * The kernel refuses the wait that would close a cycle of priority-inheriting mutexes. glibc then
 * sleeps on a word of its own frame, and keeps the mutex in a register that /proc does not show.
 */
static bool on_refused_mutex(struct kt_scene *scene, struct kt_waiter *thread)
{
	bool refused;

	if (expected(thread) || kt_arg(thread, 0) - thread->seen.regs.sp > LOCKING_FRAMES)
		return false;
	refused = kt_is_in_libc(scene, thread, "pthread_mutex_");
	kt_vec_for_each(&thread->process->threads, it)
		refused |= sibling(thread, inheriting_owner(*it)) == thread &&
			   kt_is_in_libc(scene, thread, "[libc");
	if (!refused)
		return false;
	thread->wait.object = "a priority-inheriting mutex";
	thread->wait.unknown =
		"the kernel refused it, as it would close a cycle or its owner has ended";
	thread->wait.timed = kt_arg(thread, 3);
	thread->wait.hopeless = true;
	return true;
}

/* An owner that is not there is believed only with more to go on than the mutex's fields. */
static bool is_credible(struct kt_scene *scene, const struct kt_waiter *thread,
			const struct __pthread_mutex_s *mutex)
{
	return (u32)mutex->__lock == expected(thread) && owner_of(mutex) &&
	       is_private(thread) == !(mutex->__kind & (SHARED | ROBUST)) &&
	       (sibling(thread, owner_of(mutex)) || !is_private(thread) ||
		kt_is_in_libc(scene, thread, "pthread_"));
}

bool kt_on_mutex(struct kt_scene *scene, struct kt_waiter *thread)
{
	u32 owner = inheriting_owner(thread);
	struct __pthread_mutex_s mutex;
	u64 addr = kt_arg(thread, 0);

	if (!owner && is_plain_wait(thread) && peek(thread, addr, &mutex, sizeof(mutex)) &&
	    is_credible(scene, thread, &mutex))
		owner = owner_of(&mutex);
	if (owner)
		return waits_on_mutex(scene, thread, addr, owner);
	if (is_plain_wait(thread) && on_refused_mutex(scene, thread))
		return true;
	return kt_is_in_libc(scene, thread, "pthread_mutex_") &&
	       waits_on(scene, thread, "mutex", addr, NULL, "it records no owner that fits");
}

/* glibc has told the kernel where that is, within its descriptor of the thread. */
static u64 robust_list(const struct kt_waiter *thread)
{
	u64 head = 0, len;

	return syscall(SYS_get_robust_list, thread->tid, &head, &len) ? 0 : head;
}

/* The lock of a FILE points to its owner's descriptor. */
bool kt_on_stream(struct kt_scene *scene, struct kt_waiter *thread)
{
	struct {
		u32 word, count;
		u64 owner;
	} lock;

	if (operation(thread) != FUTEX_WAIT || !is_private(thread) || expected(thread) != 2 ||
	    !peek(thread, kt_arg(thread, 0), &lock, sizeof(lock)) || lock.word != 2 ||
	    !lock.owner || !kt_is_in_libc(scene, thread, "lock_wait_private"))
		return false;
	kt_vec_for_each(&thread->process->threads, it)
		if (robust_list(*it) - lock.owner < DESCRIPTOR_BYTES)
			return waits_on(scene, thread, "stream lock", kt_arg(thread, 0), *it, NULL);
	return false;
}

bool kt_on_join(struct kt_scene *scene, struct kt_waiter *thread)
{
	const struct kt_waiter *other = sibling(thread, expected(thread));

	if (!is_plain_wait(thread) || is_private(thread) || !other ||
	    robust_list(other) - kt_arg(thread, 0) > NEAR_JOIN_WORD)
		return false;
	thread->wait.object = "a thread to end";
	thread->wait.timed = kt_arg(thread, 3);
	kt_wait_add_holder(scene, &thread->wait, thread->process->pid, other->tid);
	return true;
}

bool kt_on_rwlock(struct kt_scene *scene, struct kt_waiter *thread)
{
	static const size_t words[] = {
		offsetof(struct __pthread_rwlock_arch_t, __wrphase_futex),
		offsetof(struct __pthread_rwlock_arch_t, __writers_futex),
	};
	u64 word = kt_arg(thread, 0);
	struct __pthread_rwlock_arch_t lock;

	if (!is_plain_wait(thread) || !kt_is_in_libc(scene, thread, "rwlock"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		u64 addr = word - words[i];
		u32 id;

		if (addr % 8 || !peek(thread, addr, &lock, sizeof(lock)) || lock.__pad3 ||
		    lock.__pad4 || (lock.__readers & WRITER_HOLDS) != WRITER_HOLDS)
			continue;
		id = (u32)lock.__cur_writer;
		waits_on(scene, thread, "rwlock", addr, sibling(thread, id),
			 "it records no writer that fits");
		if (!sibling(thread, id) && lock.__shared)
			add_outside_owner(scene, thread, addr, id);
		return true;
	}
	return waits_on(scene, thread, "rwlock", word - words[word % 8 != 0], NULL,
			"an rwlock does not record its readers");
}

bool kt_on_futex(struct kt_scene *scene, struct kt_waiter *thread)
{
	return waits_on(scene, thread, "futex", kt_arg(thread, 0), NULL,
			"it is no lock that records its owner");
}
