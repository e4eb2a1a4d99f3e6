/* The library's functions that need no kernel, and its errors for what it cannot serve. */
#include "support/script.h"
#include "support/unit.h"

#define SHOWS(values) "probe oneshot { printd(\" \", " values ") }"

static const struct {
	const char *script, *expected;
} outputs[] = {
	{ SHOWS("sock_fam_num2str(10), sock_fam_num2str(40), sock_fam_num2str(99), sock_fam_str2num(\"NETLINK\")"),
	  "INET6 VSOCK UNDEF 16" },
	{ SHOWS("sock_prot_num2str(47), sock_prot_str2num(\"UDP\"), sock_prot_str2num(\"UD\"), sock_state_num2str(3), sock_type_num2str(5)"),
	  "GRE 17 -1 CONNECTED SEQPACKET" },
	{ SHOWS("tcp_sockstate_str(10), tcp_sockopt_str(13), tcp_sockopt_str(37), rlimit_from_str(\"RLIMIT_NOFILE\")"),
	  "TCP_LISTEN TCP_CONGESTION TCP_TX_DELAY 7" },
	{ SHOWS("si_code_str(9, 0), si_code_str(9, -6), si_code_str(9, 128), si_code_str(17, 2), si_code_str(4, 2)"),
	  "SI_USER SI_TKILL SI_KERNEL CLD_KILLED 2" },
	{ SHOWS("sa_flags_str(0x10000014), sa_flags_str(0), sa_handler_str(1), sa_handler_str(4096), sigset_mask_str(0x102)"),
	  "SA_SIGINFO|SA_RESTART|0x10 0 SIG_IGN 0x1000 SIGINT|SIGKILL" },
	{ SHOWS("nfsderror(2), nfsderror(htonl(70)), nfsderror(htonl(10008)), nfsderror(0)"),
	  "nfserr_noent nfserr_stale nfserr_jukebox nfs_ok" },
	{ SHOWS("return_str(1, -2), return_str(2, 255), return_str(3, 8), htonll(0x0102030405060708) == 0x0807060504030201"),
	  "-2 (ENOENT) 0xff 010 1" },
	{ SHOWS("cputime_to_string(61500000000), indent_depth(1), indent_depth(1), indent_depth(-1), indent(1)"),
	  "1m1.500s 1 2 2      0 : " },
	{ SHOWS("fp_to_string(fp_div(long_to_fp(1), long_to_fp(8)), 3), fp_to_string(fp_sqrt(string_to_fp(\"2\")), 4), fp_lt(long_to_fp(-2), long_to_fp(-1)), fp_to_string(fp32_to_fp64(0x3fc00000), 1)"),
	  "0.125 1.4142 1 1.5" },
	{ "probe oneshot { for (i = 0; i < 7; i++) print(fp_to_long(string_to_fp(\"-2.5\"), i, 0)) }",
	  "-2-2-3-2-3-3-3" },
	{ "probe oneshot { a = speculation(); b = speculation(); speculate(a, \"x\"); speculate(b, \"y\");"
	  "speculate(a, \"z\"); discard(b); commit(b); commit(a); commit(a) }",
	  "xz" },
	/* One request waits for 100 ms, is served for 300, and the period lasts 500. */
	{ "global n; probe timer.ms(100) { n++; if (n == 1) { qsq_start(\"q\"); qs_wait(\"q\") }"
	  "if (n == 2) qs_run(\"q\"); if (n == 5) qs_done(\"q\"); if (n == 6) qsq_print(\"q\") }",
	  "q: 2.000 ops/s, 0.200 qlen, 400000 await, 300000 svctm, 20% wait, 60% util\n" },
	/* A script's names hide the library's, and the library does not see them. */
	{ "global commit = 1, InReceives = 2, _lines = 3; function discard(id) { print(\"mine\") }"
	  "function sid() { return 4 } probe socket.send = oneshot { size = 5 } probe linuxmib.x = never { }"
	  "probe socket.send { speculate(1, \"a\"); commit(1); discard(1); print(commit, InReceives, _lines, sid(), size) }"
	  "probe linuxmib.x { }",
	  "amine12345" },
	{ "probe a.return = oneshot { } probe socket.sendmsg = a { n = 1 }"
	  "probe socket.sendmsg.return { print(n) }",
	  "1" },
	{ "probe syscall.tkill = oneshot { print(\"mine\") }"
	  "probe signal.sys_tkill? { } probe oneshot { print(2) }",
	  "2" },
	{ "@define container_of(a) %( @a %) @define _thread %( 4 %)" SHOWS("@container_of(3), @_thread, thread_indent_depth(1)"),
	  "3 4 1" },
}, errors[] = {
	{ "probe oneshot { print(proc_mem_rss()) }", "proc_mem_rss() reads a task that" },
	{ "probe linuxmib.ListenDrops { }", "cannot probe linuxmib.ListenDrops: the kernel counts" },
	{ "probe signal.send.return { }", "cannot probe signal.send.return: signal.send is" },
	{ "probe softirq.entry { print(action) }", "cannot give action in softirq.entry: " },
	{ "probe mine = softirq.entry { } probe mine { print(h) }", "cannot give h in softirq.entry" },
	{ "probe oneshot { print(fp_to_long(string_to_fp(\"1e19\"), 0, 0)) }", "does not fit" },
	{ "probe oneshot { print(string_to_fp(\"x\")) }", "found no number" },
};

static void run(const char *text, struct script_result *result)
{
	run_script((struct kt_script_options){ .name = "test", .text = text }, NSEC_PER_SEC,
		   result);
}

TEST(functions_give_known_values)
{
	for (size_t i = 0; i < ARRAY_SIZE(outputs); i++) {
		struct script_result result;

		run(outputs[i].script, &result);
		if (result.rc || !kt_streq(kt_buf_str(&result.out), outputs[i].expected))
			fail_msg("%s\nprinted '%s'\n%s", outputs[i].script, kt_buf_str(&result.out),
				 result.err.msg);
		script_result_fini(&result);
	}
}

TEST(what_cannot_be_served_says_why)
{
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		struct script_result result;

		run(errors[i].script, &result);
		if (!result.rc || !strstr(result.err.msg, errors[i].expected))
			fail_msg("%s\nsaid '%s'", errors[i].script, result.err.msg);
		script_result_fini(&result);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_give_known_values),
		cmocka_unit_test(what_cannot_be_served_says_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
