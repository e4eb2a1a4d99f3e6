#include "plan/heap/forecast.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

#define MAX_FILES 256 /* each holds a descriptor */
#define MAX_WORDS 4096
#define MAX_FOLDERS 32
#define MAX_DEPTH 3	    /* of scripts and launchers */
#define MAX_TEXT (64 << 10) /* a larger script or string table is no launcher's */
#define MAX_MAPS ((size_t)64 << 20)
#define SEPARATORS " \t\r\n\"'`(){}[]<>|&;:=,!"

/* Something to look for: a word of a script, or a library's name. */
struct lead {
	const char *word;
	int depth;
};

struct forecast {
	struct kt_plan *plan;
	kt_binaries *files;
	struct kt_arena arena;
	KT_VEC(struct lead) leads;
	kt_strings folders;	   /* in which a word may name a file */
	struct kt_map words, seen; /* sets, of leads and of paths */
	bool failed;
};

static bool is_new(struct forecast *f, struct kt_map *set, const char *key)
{
	if (kt_map_get_str(set, key))
		return false;
	f->failed |= !kt_map_put_str(set, key);
	return true;
}

static void add_lead(struct forecast *f, const char *text, size_t len, int depth)
{
	const char *word;

	if (!len || len >= PATH_MAX || f->leads.len >= MAX_WORDS)
		return;
	word = kt_arena_dup(&f->arena, text, len);
	if (!word ||
	    (is_new(f, &f->words, word) && kt_vec_push(&f->leads, (struct lead){ word, depth })))
		f->failed = true;
}

/* Comments are passed over, but not the line that names an interpreter. */
static void add_words(struct forecast *f, const char *text, int depth)
{
	while (*(text += strspn(text, SEPARATORS))) {
		bool comment = *text == '#' && text[1] != '!';
		size_t len = strcspn(text, comment ? "\n" : SEPARATORS);

		if (!comment)
			add_lead(f, text, len, depth);
		text += len;
	}
}

static void add_folder(struct forecast *f, const char *path)
{
	char real[PATH_MAX];
	const char *copy;

	if (f->folders.len >= MAX_FOLDERS || !realpath(path, real) || !is_new(f, &f->seen, real))
		return;
	copy = kt_arena_strdup(&f->arena, real);
	f->failed |= !copy || kt_vec_push(&f->folders, copy);
}

static void add_folder_of(struct forecast *f, const char *file, const char *then, size_t len)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s./%.*s", (int)(basename(file) - file), file, (int)len,
		 then);
	add_folder(f, path);
}

/* As in DT_RUNPATH, where the one variable of note is $ORIGIN. */
static void add_search_path(struct forecast *f, const char *file, const char *list)
{
	for (size_t len; *list; list += len + (list[len] == ':')) {
		size_t variable = *list == '$' ? strcspn(list, "/:") : 0;

		len = strcspn(list, ":");
		add_folder_of(f,
			      variable	   ? file :
			      *list == '/' ? "/" :
					     "",
			      list + variable, len - variable);
	}
}

static void add_needed(struct forecast *f, const struct kt_binary *binary)
{
	for (struct kt_elf_dynamic it = { 0 }; kt_elf_next_dynamic(binary->elf, &it);) {
		if (it.text && it.tag == DT_NEEDED && !kt_starts_with(it.text, "libc.so"))
			add_lead(f, it.text, strlen(it.text), MAX_DEPTH);
		else if (it.text && (it.tag == DT_RPATH || it.tag == DT_RUNPATH))
			add_search_path(f, binary->path, it.text);
	}
}

/* A small program has what it will exec or dlopen among its strings. */
static void add_strings(struct forecast *f, const struct kt_binary *binary, int depth)
{
	GElf_Shdr header;
	Elf_Scn *section = kt_elf_section(binary->elf, ".rodata", &header);
	Elf_Data *data = section && header.sh_size <= MAX_TEXT ? elf_getdata(section, NULL) : NULL;
	const char *text = data ? data->d_buf : NULL;

	for (size_t at = 0, len; text && at < data->d_size; at += len + 1) {
		len = strnlen(text + at, data->d_size - at);
		if (at + len < data->d_size && !strpbrk(text + at, "%\n") &&
		    (strchr(text + at, '/') || strstr(text + at, ".so")))
			add_words(f, text + at, depth);
	}
}

/* @name is as kt_binary_open() takes it. False if it is no ELF file. */
static bool add_binary(struct forecast *f, const char *name, int depth)
{
	struct kt_binary *binary;

	if (f->files->len >= MAX_FILES || kt_binary_open(f->plan, name, &binary, NULL))
		return false;
	kt_vec_for_each(f->files, known)
		if (*known == binary)
			return true;
	f->failed |= kt_vec_push(f->files, binary) != 0;
	add_needed(f, binary);
	if (depth < MAX_DEPTH)
		add_strings(f, binary, depth + 1);
	return true;
}

static void add_script(struct forecast *f, const char *path, int depth)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	char real[PATH_MAX];

	if (depth >= MAX_DEPTH || kt_read_at(AT_FDCWD, path, MAX_TEXT, &text) ||
	    !realpath(path, real))
		return;
	add_folder_of(f, real, "", 0);
	add_words(f, kt_buf_str(&text), depth + 1);
}

/* Only what could be run is opened: reading a file of /proc, for one, can have effects. */
static void try_path(struct forecast *f, const char *path, int depth)
{
	struct stat st;

	if (stat(path, &st))
		return;
	if (S_ISDIR(st.st_mode))
		add_folder(f, path);
	else if (S_ISREG(st.st_mode) && st.st_size &&
		 ((st.st_mode & 0111) || strstr(basename(path), ".so") ||
		  kt_ends_with(path, ".sh")) &&
		 is_new(f, &f->seen, path) && !add_binary(f, path, depth))
		add_script(f, path, depth);
}

/* What comes before the slash of "$HERE/prog" is likely to be one of the folders. */
static void follow(struct forecast *f, struct lead lead)
{
	const char *word = lead.word + (*lead.word == '$' ? strcspn(lead.word, "/") : 0);
	KT_AUTO_FREE char *program = *word && !strchr(word, '/') ? kt_find_program(word) : NULL;
	char path[2 * PATH_MAX];

	if (program || *word == '/')
		try_path(f, program ?: word, lead.depth);
	for (size_t i = 0, count = f->folders.len; *word && i < count; i++) {
		snprintf(path, sizeof(path), "%s/%s", f->folders.items[i], word);
		try_path(f, path, lead.depth);
	}
	if (strstr(word, ".so") && !strchr(word, '/'))
		add_binary(f, word, lead.depth);
}

static void add_mapped(struct forecast *f, int pid)
{
	KT_AUTO_BUF struct kt_buf maps = { 0 };
	char path[32], *rest;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	rest = kt_read_at(AT_FDCWD, path, MAX_MAPS, &maps) ? NULL : maps.data;
	for (char *line; (line = kt_next_line(&rest));) {
		char *file = strchr(line, '/'), access[5];

		if (!file || sscanf(line, "%*s %4s", access) != 1 || !strchr(access, 'x'))
			continue;
		if (kt_ends_with(file, " (deleted)"))
			*strrchr(file, ' ') = '\0';
		add_binary(f, file, MAX_DEPTH);
	}
}

static void add_command(struct forecast *f, const char *const *argv)
{
	KT_AUTO_BUF struct kt_buf preloads = { 0 };

	add_folder(f, ".");
	kt_read_at(AT_FDCWD, "/etc/ld.so.preload", MAX_TEXT, &preloads);
	add_words(f, kt_buf_str(&preloads), MAX_DEPTH);
	add_words(f, getenv("LD_PRELOAD") ?: "", MAX_DEPTH);
	for (; *argv; argv++) {
		add_lead(f, *argv, strlen(*argv), 0);
		add_words(f, *argv, 0);
	}
}

int kt_forecast_files(struct kt_plan *plan, kt_binaries *files)
{
	struct forecast f = { plan, files };

	kt_vec_for_each(&plan->target.pids, pid)
		add_mapped(&f, *pid);
	if (plan->target.argv)
		add_command(&f, plan->target.argv);
	for (size_t i = 0; plan->target.argv && i < f.leads.len; i++)
		follow(&f, f.leads.items[i]);
	kt_vec_fini(&f.leads);
	kt_vec_fini(&f.folders);
	kt_map_fini(&f.words);
	kt_map_fini(&f.seen);
	kt_arena_fini(&f.arena);
	return f.failed ? -ENOMEM : 0;
}
