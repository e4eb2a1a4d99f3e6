#include "hosts.h"

#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "remote.h"
#include "script/tool.h"

#define DEFAULT_TIMEOUT_NS (30 * NSEC_PER_SEC)
#define MIN_TIMEOUT_NS (500 * NSEC_PER_MSEC)
#define MAX_LIST ((size_t)1 << 20)
#define BLANKS " \t\r"

static const char *names[KT_MAX_HOSTS];
static size_t nr_names;
static u64 timeout_ns = DEFAULT_TIMEOUT_NS;

static int add_host(void *field, const char *name, struct kt_err *err)
{
	(void)field;
	for (size_t i = 0; i < nr_names; i++)
		if (kt_streq(names[i], name))
			return 0;
	if (nr_names == KT_MAX_HOSTS)
		return kt_mistake(err, "a run takes at most %d hosts", KT_MAX_HOSTS);
	names[nr_names++] = name;
	return kt_host_check_name(name, err);
}

static int add_hosts(void *field, const char *path, struct kt_err *err)
{
	KT_AUTO_BUF struct kt_buf text = { 0 };
	int rc = kt_read_file(kt_streq(path, "-") ? "/dev/stdin" : path, MAX_LIST, &text, err);
	char *rest = kt_arena_strdup(&cli_arena, kt_skip_bom(kt_buf_str(&text))), *line;
	size_t number = 0, found = 0;

	if (rc || !rest)
		return rc ?: kt_nomem(err);
	if (memchr(kt_buf_str(&text), 0, text.len))
		return kt_mistake(err, "%s is not text in UTF-8", path);
	while (!rc && (line = kt_next_line(&rest))) {
		size_t len;

		number++;
		line += strspn(line, BLANKS);
		for (len = strcspn(line, "#"); len && strchr(BLANKS, line[len - 1]);)
			len--;
		line[len] = '\0';
		found += len > 0;
		rc = len ? add_host(field, line, err) : 0;
	}
	if (rc)
		kt_err_prefix(err, "%s:%zu: ", path, number);
	return rc || found ? rc : kt_mistake(err, "%s names no host; put one on each line", path);
}

static int set_timeout(void *field, const char *value, struct kt_err *err)
{
	int rc = flag_time(&timeout_ns, value, err);

	(void)field;
	if (!rc && (timeout_ns < MIN_TIMEOUT_NS || timeout_ns > 24 * 3600 * NSEC_PER_SEC))
		return kt_mistake(err, "%s is out of range: give 500ms to 24h", value);
	return rc;
}

const struct flag host_flags[] = {
	{ 0, "host", "HOST", "run on this machine, through ssh; may be repeated", add_host,
	  .yields = true },
	{ 0, "hosts", "FILE", "run on the machines that this file lists", add_hosts,
	  .yields = true },
	{ 0, "host-timeout", "TIME", "give up on a host whose answer is this late; 30s",
	  set_timeout, .yields = true },
	{ 0 },
};

bool hosts_named(void)
{
	return nr_names;
}

bool hosts_wanted(void)
{
	const char **input = cli_session->inputs.len == 1 ? cli_session->inputs.items : NULL;

	if (hosts_named() || !input || !kt_is_hosts_folder(*input))
		return hosts_named();
	if (cli_remote.host)
		*input = kt_host_path(&cli_arena, *input, cli_remote.host) ?: *input;
	return !cli_remote.host;
}

static void relay(void *ctx, const struct kt_host *host, const char *line, size_t len)
{
	KT_AUTO_BUF struct kt_buf out = { 0 };

	(void)ctx;
	kt_buf_printf(&out, "%s: ", host->name);
	kt_escape_lines(&out, line, len);
	kt_buf_putc(&out, '\n');
	kt_buf_flush(&out, STDERR_FILENO);
}

static int list_hosts(struct kt_fleet *fleet, struct kt_err *err)
{
	KT_AUTO_VEC kt_host_files files = { 0 };
	int rc = fleet->here ?
			 kt_hosts_list(cli_session->inputs.items[0], &cli_arena, &files, err) :
			 0;

	for (size_t i = 0; !rc && i < nr_names; i++)
		rc = kt_vec_push(&fleet->hosts, (struct kt_host){ names[i] });
	kt_vec_for_each(&files, file) {
		rc = rc	   ?:
			     kt_vec_push(&fleet->hosts,
					 (struct kt_host){ file->host, .ended = file->failure,
							   .failure = file->failure });
		if (file->failure)
			kt_host_doubt(&cli_session->plan->log, file->host, file->failure);
	}
	return rc == -ENOMEM ? kt_nomem(err) : rc;
}

/* A host that a folder lacks is a doubt about it, and no failure of this run. */
static int status_of(const struct kt_fleet *fleet)
{
	size_t failed = 0, mistaken = 0;

	kt_vec_for_each(&fleet->hosts, host) {
		bool counts = host->pid || !fleet->here || cli_session->plan->strict;

		failed += counts && (host->failure || host->status);
		mistaken += host->greeted && host->status == 2;
	}
	return mistaken == fleet->hosts.len ? 2 : failed > 0;
}

/* A second Ctrl-C does not wait for the hosts. */
static const volatile sig_atomic_t *catch_one_interrupt(void)
{
	const volatile sig_atomic_t *stop = cli_catch_signals();
	struct sigaction action;

	sigaction(SIGINT, NULL, &action);
	action.sa_flags |= SA_RESETHAND;
	sigaction(SIGINT, &action, NULL);
	return stop;
}

int hosts_run(const struct cli *cli, struct kt_fleet *fleet, const char *script, struct kt_err *err)
{
	KT_AUTO_VEC kt_strings words = { 0 };
	int rc = script ? kt_script_load(&cli_arena, script, &fleet->script, err) : 0;

	if (kt_plan_rotates(cli_session->plan))
		return kt_mistake(
			err,
			"a history stays on its host; start --rotate there, and read it with --host and -i");
	if (!rc && kt_vec_push(&words, cli->command->name))
		return kt_nomem(err);
	for (size_t i = 0; !rc && *kt_vec_last(&words); i++)
		rc = kt_vec_push(&words, cli->words[i]) ? kt_nomem(err) : 0;
	fleet->words = words.items;
	fleet->here = !hosts_named();
	fleet->timeout_ns = timeout_ns;
	fleet->duration_ns = cli_session->plan->duration_ns;
	fleet->on_message = relay;
	rc = rc ?: list_hosts(fleet, err);
	if (rc)
		return rc;
	fleet->stop = catch_one_interrupt();
	if (!fleet->here)
		kt_warn(&cli_session->progress, "asking %zu %s; Ctrl-C ends the run", nr_names,
			nr_names == 1 ? "host" : "hosts");
	return kt_fleet_run(fleet, err) ?: status_of(fleet);
}

int hosts_expand_inputs(struct kt_err *err)
{
	kt_strings named = cli_session->inputs, *inputs = &cli_session->inputs;
	int rc = 0;

	*inputs = (kt_strings){ 0 };
	kt_vec_for_each(&named, path) {
		KT_AUTO_VEC kt_host_files files = { 0 };

		if (!rc)
			rc = kt_is_hosts_folder(*path) ?
				     kt_hosts_list(*path, &cli_arena, &files, err) :
				     flag_strings(inputs, *path, err);
		kt_vec_for_each(&files, file) {
			if (file->failure)
				kt_host_doubt(&cli_session->plan->log, file->host, file->failure);
			else
				rc = rc ?: flag_strings(inputs, file->path, err);
		}
	}
	kt_vec_fini(&named);
	return rc;
}
