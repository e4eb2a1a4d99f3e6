/* What the arguments of system calls point to: data, structures and socket addresses. */
#include <arpa/inet.h>

#include "base/words.h"
#include "plan/memory.h"
#include "script/providers/hook.h"
#include "trace/decode/syscall/memory.h"
#include "trace/decode/syscall/names.h"
#include "trace/decode/syscall/shapes.h"

#define ADDRESS_ARG 1 /* of bind and connect */

static const char *const address_parts[] = { "$family", "$ip", "$port", "$flow", "$scope" };

enum {
	FAMILY,
	IP,
	PORT,
	FLOW,
	SCOPE
};

static const struct kt_syscall_step *step_of(const struct kt_call *call)
{
	return ((const struct kt_hit *)call->ctx->data)->step;
}

/* The reading's number is the argument, and its item an offset into what that points to. */
static const u8 *bytes_of(const struct kt_call *call, const struct kt_reading *reading, size_t *len)
{
	const struct kt_syscall_step *step = step_of(call);
	unsigned int index = (unsigned int)reading->number;
	const u8 *bytes = NULL;

	if (reading->path->step != KT_STEP_ENTRY)
		bytes = kt_syscall_written(step, index, len);
	bytes = bytes ?: kt_syscall_pointee(step, index, len);
	if (!bytes || (u64)reading->item > *len)
		return NULL;
	*len -= (size_t)reading->item;
	return bytes + reading->item;
}

/* A call that fails has put nothing there. */
static int read_nothing(const struct kt_call *call, const struct kt_reading *reading)
{
	const struct kt_syscall_step *step = step_of(call);
	const struct kt_use *use = kt_use_of(step->call, step->args, (unsigned int)reading->number);

	return use && !(use->access & KT_READS) && kt_syscall_failed(step->result) ? 0 :
										     KT_UNREADABLE;
}

static int read_memory(struct kt_call *call, struct kt_reading *reading)
{
	size_t len;
	const u8 *bytes = bytes_of(call, reading, &len);

	if (!bytes || len < reading->bits / 8)
		return read_nothing(call, reading);
	if (kt_path_plain(reading->path)->step == KT_STEP_BYTES)
		return kt_return_string(call, (const char *)bytes, len);
	if (reading->path->is_string)
		return kt_return_traced(call, (const char *)bytes, len);
	return kt_return_long(call,
			      kt_reading_cut(reading, kt_memory_load(bytes, reading->bits / 8)));
}

static int read_address(struct kt_call *call, struct kt_reading *reading)
{
	KT_AUTO_BUF struct kt_buf name = { 0 };
	struct sockaddr_in6 six = { 0 };
	char text[INET6_ADDRSTRLEN];
	size_t len;
	const u8 *bytes = kt_syscall_pointee(step_of(call), ADDRESS_ARG, &len);

	if (!bytes || len < sizeof(six.sin6_family))
		return KT_UNREADABLE;
	memcpy(&six, bytes, kt_min(len, sizeof(six)));
	if (reading->item == FAMILY) {
		kt_arg_format(&name, step_of(call)->abi, KT_ARG_FAMILY, six.sin6_family);
		return kt_return_string(call, kt_buf_str(&name), name.len);
	}
	if (six.sin6_family != AF_INET6 && (six.sin6_family != AF_INET || reading->item > PORT))
		return kt_return_string(call, "", 0);
	/* IPv4 has its address where IPv6 has its flow. */
	if (reading->item == IP)
		return kt_return_printf(call, "%s",
					inet_ntop(six.sin6_family,
						  six.sin6_family == AF_INET ?
							  (void *)&six.sin6_flowinfo :
							  &six.sin6_addr,
						  text, sizeof(text)));
	return kt_return_printf(call, "%u",
				reading->item == PORT ? ntohs(six.sin6_port) :
				reading->item == FLOW ? ntohl(six.sin6_flowinfo) :
							six.sin6_scope_id);
}

unsigned int kt_syscall_access(const struct kt_syscall *call, int index)
{
	unsigned int access = 0;

	for (const struct kt_use *use = kt_uses; call && use < kt_uses + kt_nr_uses; use++)
		if ((index < 0 || use->arg == index) && kt_streq(use->call, call->name))
			access |= use->access;
	return access;
}

int kt_syscall_need_memory(struct kt_compiler *cc, const struct kt_hook *hook, int index,
			   struct kt_reading *reading)
{
	unsigned int access = kt_syscall_access(hook->call, index);

	if (!hook->call)
		return kt_mistake(cc->err,
				  "what an argument points to is captured only where the probe "
				  "names the call, as syscall.write does");
	if (!access)
		return kt_mistake(
			cc->err,
			"ktrace does not capture what $%s of %s points to; for that, probe a "
			"kernel function that it is passed to",
			hook->call->args[index].name ?: "that argument", hook->call->name);
	if (!hook->is_return && !(access & KT_READS))
		return kt_mistake(
			cc->err,
			"%s has yet to fill what $%s points to; read it in syscall.%s.return",
			hook->call->name, hook->call->args[index].name, hook->call->name);
	if (cc->plan && !kt_plan_can_read_memory(cc->plan))
		return kt_fail(
			cc->err, -EOPNOTSUPP,
			"reading what a system call is given needs kprobes, event probes and "
			"hist triggers, which this kernel lacks; see 'ktrace doctor'");
	reading->number = index;
	reading->needs |= KT_NEEDS_ARGS | KT_NEEDS_MEMORY;
	return 0;
}

bool kt_is_address_part(const char *name)
{
	return kt_is_one_of(name, address_parts);
}

int kt_address_find(struct kt_compiler *cc, const struct kt_hook *hook, struct kt_reading *reading)
{
	reading->read = read_address;
	reading->item = kt_word_index(reading->path->root->text, address_parts);
	return kt_syscall_need_memory(cc, hook, ADDRESS_ARG, reading);
}

/* The event of the call has its types, as in "const struct timespec *". */
static void give_type(struct kt_compiler *cc, const struct kt_hook *hook, int index,
		      struct kt_fetch *fetch)
{
	const struct kt_field *field = kt_syscall_argument_field(cc, hook->call, index);
	const char *name =
		field ? field->c_type + (kt_starts_with(field->c_type, "const ") ? 6 : 0) : "";
	const struct kt_ctype *type;
	struct kt_btf *btf;

	if (kt_ends_with(name, " *") && !kt_plan_btf(cc->plan, &btf, NULL) &&
	    !kt_btf_type(btf, NULL, kt_cc_dup(cc, name, strlen(name) - 2), &type, NULL))
		kt_fetch_cast(fetch, type, NULL);
}

/* Sets *@answer to the offset, and for a number its size in bits, negated if it is signed. */
static int locate(struct kt_compiler *cc, const struct kt_hook *hook,
		  const struct kt_reading *reading, const char **answer)
{
	const struct kt_path *path = reading->path;
	struct kt_fetch fetch;
	bool in_place;
	int rc;

	kt_fetch_init(&fetch, "%arg", kt_ctype_int(8, false));
	if (kt_path_has(path, KT_STEP_MEMBER) || kt_path_has(path, KT_STEP_INDEX))
		give_type(cc, hook, (int)reading->number, &fetch);
	rc = kt_path_apply(cc, NULL, path, &fetch);
	if (rc)
		return rc;
	in_place = !path->is_string || fetch.type->kind == KT_CTYPE_ARRAY;
	if (fetch.nr_loads != in_place || fetch.bits ||
	    (!path->is_string && (fetch.is_address || fetch.type->size > 8 || !fetch.type->size)))
		return kt_mistake(cc->err,
				  "only the numbers and text that an argument itself points to "
				  "are captured; for the rest, probe a kernel function");
	*answer = kt_cc_printf(
		cc, "%" PRId64 " %d", in_place ? fetch.offsets[0] : fetch.addend,
		path->is_string ? 0 : (int)fetch.type->size * (fetch.type->is_signed ? -8 : 8));
	return 0;
}

int kt_buffer_find(struct kt_compiler *cc, const struct kt_hook *hook, int index,
		   struct kt_reading *reading)
{
	const char *key = kt_cc_printf(cc, "%s %s", hook->site->name, reading->path->key);
	const char *answer = kt_memo_get(cc, "buffer", key);
	int rc = kt_syscall_need_memory(cc, hook, index, reading), bits;
	char *rest;

	if (!rc && !answer)
		rc = cc->plan ? locate(cc, hook, reading, &answer) :
				kt_memo_missing(cc, reading->path->key);
	if (rc || !answer)
		return rc;
	kt_memo_put(cc, "buffer", key, answer);
	reading->read = read_memory;
	reading->needs |= reading->path->is_string ? KT_NEEDS_DATA : 0;
	reading->item = strtoll(answer, &rest, 10);
	bits = (int)(strtol(rest, NULL, 10) % 72) / 8 * 8;
	reading->bits = (u32)abs(bits);
	reading->is_signed = bits < 0;
	return 0;
}
