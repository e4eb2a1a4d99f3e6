/* The meaning of scripts, case by case, and against models in C. */
#include <stdio.h>

#include "support/script.h"
#include "support/unit.h"

#define ONCE(body) "probe oneshot { " body " }"
#define DASHES "--------------------------------------------------"

struct example {
	const char *script, *expected;
};

static void check_output(struct kt_script_options options, const char *expected)
{
	struct script_result result;

	run_script(options, NSEC_PER_SEC, &result);
	if (result.rc || !kt_streq(kt_buf_str(&result.out), expected))
		fail_msg("%s\nprinted:\n%s\nexpected:\n%s\n%s", options.text,
			 kt_buf_str(&result.out), expected, result.err.msg);
	script_result_fini(&result);
}

static void check_error(struct kt_script_options options, const char *expected, bool mistake)
{
	struct script_result result;

	run_script(options, NSEC_PER_SEC, &result);
	if (!result.rc || !strstr(result.err.msg, expected) || result.err.mistake != mistake)
		fail_msg("%.300s\nsaid: %s\nexpected: %s", options.text, result.err.msg, expected);
	script_result_fini(&result);
}

#define CHECK_ALL(examples)                                                      \
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)                        \
	check_output((struct kt_script_options){ .text = (examples)[i].script }, \
		     (examples)[i].expected)

TEST(syntax)
{
	static const struct example examples[] = {
		{ ONCE("x = 5\n -2\n println(x)"), "3\n" },
		{ "function f() { return\n 4 }" ONCE("println(f())"), "4\n" },
		{ ONCE("println(1 < 2 == 1, 2 == 2 < 2, 1 + 2 << 1, 6 & 2 == 2)"), "1160\n" },
		{ "global a " ONCE("a[0] = 1; k = 7; println(!k in a, [k] in a)"), "10\n" },
		{ ONCE("printd(\" \", 010, 0x10, 18446744073709551615, \"a\" \"b\")"),
		  "8 16 -1 ab" },
		{ ONCE("print(1) # one\n // two\n /* three */ print(\"\\x41\\101\\t\")"), "1AA\t" },
		{ ONCE("pid = 3; strlen = strlen(\"ab\"); println(pid, strlen, later, f())") "global later = -4 function f() { return 1 }",
		  "32-41\n" },
		{ "@define twice(x) %( (@x) * 2 %) @define one %( 1 %)" ONCE(
			  "println(@twice(@twice(@one + 1)))"),
		  "8\n" },
		{ "%( 1 == 2 %? @define m %( 5 %) %)" ONCE("println(@m)"), "5\n" },
		{ ONCE("%( kernel_v >= \"2.6.9\" && arch == \"*\" || 1 == 2 %? print(1) %: print(2) %)"),
		  "1" },
		{ ONCE("%( systemtap_v < \"4.10\" && CONFIG_NO_SUCH == \"\" %? print(1) %: print($9) %)"),
		  "1" },
		{ ONCE("if (0) print(1); else if (1) print(2) else print(3); while (i < 2) i++; print(i)"),
		  "22" },
		{ ONCE("x = 1; x && print(1); x || exit(); !x || (x > 1 ? print(2) : print(3))"),
		  "13" },
		{ ONCE("for (;;) { if (++i > 4) break; if (i % 2) continue; print(i) }"), "24" },
		{ "\xef\xbb\xbf#!/usr/bin/env stap\r\nprobe oneshot {\r\n print(1)\r\n}\r\n", "1" },
	};

	CHECK_ALL(examples);
}

TEST(values_and_functions)
{
	static const struct example examples[] = {
		{ ONCE("a = -7; b = 2; printd(\" \", a / b, a % b, a >> 1, 1 << 64 + b)"),
		  "-3 -1 -4 4" },
		{ ONCE("a = -9223372036854775808; b = -1; printd(\" \", a / b, a % b)"),
		  "-9223372036854775808 0" },
		{ ONCE("a = -1; b = a >>> 60; a >>>= 63; print(a, b, -8 >>> 1 > 0)"), "1151" },
		{ "global a " ONCE("a[1] = 2; a[2] = 3; a[3] = 1; foreach (v- = k in a) print(v); "
				   "foreach (v+= [k] in a) print(v); foreach (k- in a) print(k)"),
		  "321123321" },
		{ "function f() { print(1) } function g() { return f() } function h() { return println(2) }" ONCE(
			  "g(); h(); print(f(), 3); x = 7 + print(4); printf(\"%d%s.\", x, exit())"),
		  "12\n1347." },
		{ "probe a.b = begin { x = 1 } probe a.c.d = begin { x = 2 } probe a.** { print(x) }"
		  "probe a**d { print(x) } probe timer.sec(9).randomize(2) { print(0) }",
		  "122" },
		{ ONCE("printd(\" \", @const(\"O_CREAT\"), %{ /* pure */ SIGKILL %}, %{AF_INET6%}, "
		       "@const(\"AT_FDCWD\"), @const(\"__NR_read\") == syscall_num(\"read\"))"),
		  "64 9 10 -100 1" },
		{ ONCE("x = 1 / 0; y = $none; print(1)"), "1" },
		{ ONCE("x = 1; print(x + x++ + x, x--, --x)"), "420" },
		{ ONCE("s = \"a\"; print(s . (s = \"b\") . s); s .= s; s = substr(s, 1, 9) . s; print(s)"),
		  "abbbbb" },
		{ "global g = \"a\" function f() { g .= \"b\"; return g }" ONCE(
			  "print(g . f() . g)"),
		  "aabab" },
		{ "function f:string(x) { if (x) return \"y\" }" ONCE("print(f(0), \"|\", f(1))"),
		  "|y" },
		{ "function f() { return 0 } function f(a) { return a } function strlen(s) { return 9 }" ONCE(
			  "print(f(), f(1), strlen(\"\"))"),
		  "019" },
		{ "function f(a) { a++; if (a < 5) next; return 0 } function f(a) { return a }" ONCE(
			  "print(f(1), f(7))"),
		  "10" },
		{ "function f():2 { return 2 } function f():1 { return 1 }" ONCE("print(f())"),
		  "1" },
		{ "function r(s, n) { return n ? r(s . sprint(n), n - 1) . s : \"\" }" ONCE(
			  "print(r(\"x\", 3))"),
		  "x32x3x" },
		{ ONCE("print(\"abc\" =~ \"b+\", \"abc\" !~ \"^b\", \"a\" < \"b\")"), "111" },
		{ ONCE("\"k=v\" =~ \"(.)=(.)\"; print(matched(2), matched(1), ngroups())"), "vk3" },
		{ "function f() { error(\"no\") }" ONCE(
			  "try { try { f() } catch (e) { error(e . \"!\") } } catch (e) { print(e) } print(1)"),
		  "no!1" },
		{ ONCE("if (@defined($x)) print($x->y) else print(@choose_defined($z, 5))"), "5" },
		{ ONCE("@this1 = 4; @this1++; print(@this1); delete @this1; print(@this1)"), "50" },
		{ ONCE("for (t = tokenize(\",a,,b\", \",\"); t != \"\"; t = tokenize(\"\", \",\")) print(t, \".\")"),
		  "a.b." },
		{ ONCE("printd(\"|\", ctime(86400), errno_str(-2), errno_str(2), errno_str(4000), errno_p(-2), strtol(\"-ff\", 16))"),
		  "Fri Jan  2 00:00:00 1970|ENOENT|ENOENT||2|-255" },
		{ ONCE("printd(\"|\", bytes_to_string(1023), bytes_to_string(1536), bytes_to_string(-20 << 20), bytes_to_string(3000 << 30), msecs_to_string(62500), nsecs_to_string(-7), strlen(ctime()), jiffies())"),
		  " 1023|1.50K|-20.0M|3000G|1m2.500s|-0m0.000000007s|24|250" },
		{ ONCE("printd(\"|\", str_replace(\"aXaX\", \"X\", \"..\"), strpos(\"abc\", \"c\"), text_strn(\"a\\nbc\", 2, 1), shell_quote(\"a'b\"))"),
		  "a..a..|2|\"a\\n\"...|'a'\\''b'" },
	};

	CHECK_ALL(examples);
}

TEST(arrays_and_aggregates)
{
	static const struct example examples[] = {
		{ "global a " ONCE("print(a[1], 1 in a); a[2] = 0; print(2 in a)"), "001" },
		{ "global a%[2] " ONCE(
			  "a[1] = 1; a[2] = 1; a[1] = 2; a[3] = 1; foreach (k in a) print(k)"),
		  "23" },
		{ "global a[2] " ONCE("for (i = 0; i < 5000; i++) a[i] = i; print(a[4999])"),
		  "4999" },
		{ "global a " ONCE(
			  "a[3] = 1; a[1] = 2; a[2] = 1; foreach (k in a) print(k); foreach (k in a-) print(k); foreach (k in a) print(k)"),
		  "312132132" },
		{ "global a " ONCE(
			  "a[1] = 1; a[2] = 2; n = 1; foreach (k- in a limit n++) print(k); foreach (k in a limit 0) print(k)"),
		  "2" },
		{ "global a " ONCE(
			  "a[1, \"x\"] = 5; a[2, \"x\"] = 6; a[2, \"y\"] = 7; foreach (v = [i, s] in a[2, *]) print(s, v); delete a[*, \"x\"]; print([1, *] in a, [2, *] in a)"),
		  "x6y701" },
		{ "global a " ONCE(
			  "a[1] = 1; a[2] = 2; foreach (i+ in a) foreach (j- in a) print(i, j, \" \")"),
		  "12 11 22 21 " },
		{ "global a " ONCE(
			  "a[1] = 1; a[2] = 2; foreach (i in a) try { foreach (j in a) error(\"\") } catch { print(i) }"),
		  "12" },
		{ "global a " ONCE("try { a[1] /= strlen(\"\") } catch { print(1 in a) }"), "0" },
		{ "global n = 3, s = \"x\" " ONCE("delete n; delete s; print(n, s)"), "0" },
		{ "global s " ONCE(
			  "print(@count(s[1]), @sum(s[1])); s[1] <<< 1; s[1] <<< -4; printd(\" \", \"\", @min(s[1]), @max(s[1]), @avg(s[1]))"),
		  "00 -4 1 -1" },
		{ "global s " ONCE("s <<< 2; s <<< 4; s <<< 9; print(@variance(s))"), "13" },
		{ "global s " ONCE(
			  "s[1] <<< 9; s[2] <<< 1; s[2] <<< 1; foreach (k in s-) print(k); foreach (k in s @sum-) print(k)"),
		  "2112" },
		{ "global s " ONCE(
			  "s <<< 5; s <<< 99; foreach (v = b in @hist_linear(s, 0, 10, 5)) print(v); print(@hist_linear(s, 0, 10, 5)[2])"),
		  "001011" },
		{ "global n, s, a, st, e, quiet, gone " ONCE(
			  "n++; s = \"x\"; a[1, \"k\"] = 2; a[2, \"k\"] = 3; st <<< 1; quiet[1] = 1; gone = 1; if (1 in quiet) delete gone") " probe never { e <<< 1 } probe end { println(\"end\") }",
		  "end\nn=1\ns=\"x\"\na[2,\"k\"]=3\na[1,\"k\"]=2\nst @count=1 @min=1 @max=1 @sum=1 @avg=1\ne @count=0x0\n" },
	};

	CHECK_ALL(examples);
}

static void add_row(struct kt_buf *out, const char *label, int bar, int count, int digits)
{
	kt_buf_printf(out, "%5s |", label);
	kt_buf_fill(out, '@', bar);
	kt_buf_printf(out, "%*d\n", 51 + digits - bar, count);
}

TEST(histograms_have_systemtaps_layout)
{
	static const char *const gap[] = { "0",	  "1",	 "2",	 "4",	 NULL,
					   "256", "512", "1024", "2048", "4096" };
	KT_AUTO_BUF struct kt_buf want = { 0 };

	kt_buf_puts(&want, "value |" DASHES " count\n");
	for (size_t i = 0; i < ARRAY_SIZE(gap); i++) {
		if (gap[i])
			add_row(&want, gap[i],
				i == 1 ? 34 :
				i == 7 ? 1 :
					 0,
				i == 1 ? 102 :
				i == 7 ? 5 :
					 0,
				3);
		else
			kt_buf_puts(&want, "      ~\n");
	}
	kt_buf_puts(&want, "\n\n");
	check_output(
		(struct kt_script_options){
			.text = "global s " ONCE(
				"for (i = 0; i < 107; i++) s <<< i < 5 ? 2047 : 1; println(@hist_log(s))") },
		kt_buf_str(&want));

	want.len = 0;
	kt_buf_puts(&want, "value |" DASHES " count\n");
	add_row(&want, "-8", 0, 0, 1);
	add_row(&want, "-4", 0, 0, 1);
	add_row(&want, "-2", 1, 1, 1);
	add_row(&want, "-1", 0, 0, 1);
	add_row(&want, "0", 0, 0, 1);
	kt_buf_puts(&want, "\nvalue |" DASHES " count\n");
	add_row(&want, "<0", 1, 1, 1);
	add_row(&want, "0", 0, 0, 1);
	add_row(&want, "10", 1, 1, 1);
	kt_buf_puts(&want, "\n");
	check_output(
		(struct kt_script_options){
			.text = "global s, t " ONCE(
				"s <<< -3; t <<< -1; t <<< 19; print(@hist_log(s), @hist_linear(t, 0, 10, 10))") },
		kt_buf_str(&want));
}

TEST(formats)
{
	static const struct example examples[] = {
		{ ONCE("printf(\"%ld %i %u %x %%\", 1, 2, -1, -1)"),
		  "1 2 18446744073709551615 ffffffffffffffff %" },
		{ ONCE("printf(\"%p %p %#o %#X\", 0, 255, 0, 10)"), "0x0 0xff 00 0XA" },
		{ ONCE("printf(\"%*d|%-*s|%.2s|%#c%#c%c\", 3, 1, 3, \"a\", \"abc\", 10, 1, 65)"),
		  "  1|a  |ab|\\n\\001A" },
		{ ONCE("printf(\"%2b\", 0x4141); printdln(\",\", 1, \"a\"); print(sprintln(2), sprintd(\"-\", 3, 4))"),
		  "AA1,a\n2\n3-4" },
	};
	struct script_result result;

	CHECK_ALL(examples);
	run_script((struct kt_script_options){ .text = ONCE("printf(\"%0s%c\", \"a\", 0)") }, 0,
		   &result);
	assert_int_equal(result.out.len, 3);
	assert_memory_equal(result.out.data, "a\0\0", 3);
	script_result_fini(&result);
}

TEST(probes_and_aliases)
{
	static const struct example examples[] = {
		{ "probe end(1) { print(4) } probe end { print(3) } probe begin { print(2); exit() } probe begin(-1) { print(1) } probe error { print(9) }",
		  "1234" },
		{ "probe begin { exit(); print(1) } probe begin { print(9) } probe end { print(2) } probe end { print(3) }",
		  "123" },
		{ "function f() { abort() } probe timer.ms(1) { print(1); try { f() } catch { print(9) } print(9) } probe end { print(2) } probe error { print(9) }",
		  "12" },
		{ "probe a = begin { x = 1 } probe b += a { print(x) } probe b { x++; print(0) }",
		  "02" },
		{ "probe a = begin { next } probe a { print(1) } probe end { print(2) }", "2" },
		{ "probe t = timer { n = 7 } probe t.ms(400) { print(n) }", "77" },
		{ "probe m.a = begin { s = \"a\" } probe m.b = begin { s = \"b\" } probe m.c = nowhere { } probe m.* { print(s) } probe m.{b, a} { print(pn()) }",
		  "abm.bm.a" },
		{ "probe a = nowhere { } probe a?, nowhere!, begin!, end { print(1) }", "1" },
		{ "probe begin = begin { x = 1 } probe begin { print(x) }", "1" },
		{ "global on probe timer.ms(100) if (on) { print(1) } probe timer.ms(750) { on = 1 }",
		  "111" },
		{ "probe timer.ms(300) { print(\"a\") } probe timer.hz(2) { print(\"b\") } probe timer.ms(950) { exit(); print(\"c\") }",
		  "abaac" },
		{ "probe timer.ms(100) { count } probe never < count >",
		  "timer.ms(100): 10\nnever: 0\n" },
		{ "global i probe timer.ms(200) { odd = i++ % 2; count by odd; sum(i) }",
		  "timer.ms(200):\n  odd  count\n    0      3\n    1      2\ntimer.ms(200): sum(i) 15\n" },
		{ "probe begin < count by target, \"a\" >",
		  "begin:\n  target  \"a\"  count\n       0  a        1\n" },
		{ "global count function sum(x) { print(x) } probe begin { count = 2; sum(count) }",
		  "2" },
	};

	CHECK_ALL(examples);
}

TEST(mistakes_are_located_and_explained)
{
	static const struct example examples[] = {
		{ "probe begin {\n\tprintn(1) }",
		  "<script>:2:2: there is no function printn(); did you mean" },
		{ ONCE("x = 1; x = \"a\"; print(x)"),
		  "this is a string, but a number is needed here" },
		{ ONCE("s = \"a\"; if (s) print(1)"), "s is a string" },
		{ "function f:long() { return \"a\" } " ONCE("print(f())"),
		  "this is a string, but a number is needed here" },
		{ ONCE("total = 1; print(totl)"), "nothing sets totl; did you mean 'total'?" },
		{ ONCE("print(pid)"), "did you mean pid()?" },
		{ ONCE("a[1] = 2"), "add 'global a'" },
		{ "global a " ONCE("a[1] = 1; a[1, 2] = 1"), "a has 1 key elsewhere, but 2 here" },
		{ "global a " ONCE("a <<< 1; print(a)"), "read it with @count" },
		{ "global a function f() { delete a[1] }" ONCE("a[1] = 1; foreach (k in a) f()"),
		  "changed inside the loop" },
		{ "global a " ONCE("foreach ([i+, j-] in a) ;"), "one thing only" },
		{ "global a " ONCE("print(@hist_log(a), @hist_linear(a, 0, 9, 1))"), "only one" },
		{ "global a " ONCE("print(@hist_linear(a, 0, 126, 1))"), "at most 126 rows" },
		{ ONCE("printf(\"%lld\", 1)"), "'%ll' is not a conversion" },
		{ ONCE("printf(\"%f\", 1)"), "'%f' is not a conversion" },
		{ ONCE("printf(\"%d %d\", 1)"), "takes 2 values, but is given 1" },
		{ ONCE("printf(\"%s\", 1)"), "a string is needed" },
		{ ONCE("print(18446744073709551616)"), "does not fit" },
		{ ONCE("print(09)"), "octal" },
		{ ONCE("print($1)"), "needs argument 1" },
		{ ONCE("print('a')"), "double quotes" },
		{ ONCE("print(\"a\" =~ \"(\")"), "bad regular expression" },
		{ ONCE("print(\"a\" =~ \"(a{999}){999}\")"), "repeats too much" },
		{ ONCE("print(substr(\"a\"))"), "it is substr:string(text" },
		{ ONCE("x = 2 + \"string\""), "this is a string, but a number is needed" },
		{ ONCE("\"a\" . 1 + 2"), "this is a number, but a string is needed" },
		{ ONCE("print(@kderef(3, 0))"), "the size is 1, 2, 4 or 8" },
		{ "probe a**.b** { }", "takes one **" },
		{ ONCE("do { i++ } while (i < 3);"), "no do loop" },
		{ "function f(a):long { }", "function f:long(...)" },
		{ ONCE("count()"), "are statements" },
		{ "function f(s:string) { return s }" ONCE("print(f(1))"), "a string is needed" },
		{ ONCE("break"), "outside any loop" },
		{ "probe begin { print(1)\nprobe end { }", "1:13: this '{' has no closing" },
		{ "probe timer.sm(1) { }", "or 'timer.ms(N)'?" },
		{ "probe timer.us(1) { }", "at least 100 us" },
		{ "probe nowhere? { }", "none of the script's probe points" },
		{ "probe a = b { } probe b = a { } probe a { }", "defined by itself" },
		{ "@define a %( @a %)" ONCE("@a"), "without end" },
		{ "global a", "has no probes" },
		{ "%{ int x; %}" ONCE(""), "embedded C" },
		{ "function f() %{ %}" ONCE(""), "embedded C" },
		{ ONCE("$x = 1"), "guru mode" },
		{ ONCE("mdelay(1)"), "mdelay() needs guru mode" },
		{ "probe procfs(\"a\").read { }", "need a kernel module" },
		{ "probe process(\"a\").insn { }", "cannot single-step" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		check_error((struct kt_script_options){ .text = examples[i].script },
			    examples[i].expected, true);
}

TEST(errors_end_the_run)
{
	static const struct example examples[] = {
		{ "global z " ONCE("z = 0\nprint(1 / z)"), ":2:7: division by 0" },
		{ "global s " ONCE("s[1] <<< 1; print(@avg(s[2]))"), "@avg of an empty aggregate" },
		{ "global s probe never { s <<< 1 }" ONCE("print(@hist_log(s))"),
		  "empty aggregate" },
		{ ONCE("try { while (1) ; } catch { }"), "-D MAXACTION" },
		{ "function f(n) { return f(n + 1) + 1 }" ONCE("print(f(0))"), "100 nested calls" },
		{ "global a " ONCE("while (1) a[i++] = 1"), "no room for more of a" },
	};
	static const char *const raisers[] = {
		"probe begin { print(1); error(\"x\") } probe error { print(2) } probe end { print(3) }",
		"probe end { print(1); error(\"x\") } probe error { print(2) } probe end { print(3) }",
	};
	const char *limits[] = { "MAXACTION=1000", "MAXMEMORY=128k" };
	struct script_result result;

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		check_error((struct kt_script_options){ .text = examples[i].script,
							.limits = { limits, 2 } },
			    examples[i].expected, false);
	for (size_t i = 0; i < ARRAY_SIZE(raisers); i++) {
		run_script((struct kt_script_options){ .text = raisers[i] }, 0, &result);
		assert_string_equal(kt_buf_str(&result.out), "12");
		script_result_fini(&result);
	}
}

TEST(arguments_parameters_and_limits)
{
	const char *args[] = { "1+2", "timer.s(1)" }, *globals[] = { "n=5", "s=7" },
		   *params[] = { "min=2ms" };
	const char *header =
		"# t: Why?\n# param: --min TIME=1s  least\n# param: --the-mode a|b=b  how\n# param: --sum TEXT  what\n"
		"global s probe oneshot { s <<< @min; printd(\" \", @min(s), @the_mode, @sum, $#) }";

	check_output(
		(struct kt_script_options){
			.text = "probe $2 { printd(\" \", $1 * 2, @1 \"!\", $#, @#, argc, argv[2], argv_1, argv_3) }",
			.args = { args, 2 } },
		"5 1+2! 2 2 2 timer.s(1) 1+2 ");
	check_output((struct kt_script_options){ .text = "global n = 1, s " ONCE(
							 "print(n + 1, s . \"x\")"),
						 .globals = { globals, 2 } },
		     "67x");
	check_output((struct kt_script_options){ .text = header,
						 .args = { args, 1 },
						 .params = { params, 1 } },
		     "2000000 b 1+2 0");
	check_error((struct kt_script_options){ .text = header }, "needs --sum TEXT: what", true);
	check_output(
		(struct kt_script_options){
			"a.stp", ONCE("for (i = 0; i < 600; i++) s .= \"x\"; print(strlen(s))") },
		"511");
	check_output(
		(struct kt_script_options){
			"a.kt", ONCE("for (i = 0; i < 5000; i++) s .= \"x\"; print(strlen(s))") },
		"4095");
}

TEST(deep_or_huge_scripts_are_refused)
{
	static const char *const units[] = { "(", "-", "1+", "{", "if (1) ", "a=", "x[", "1?1:" };
	KT_AUTO_BUF struct kt_buf text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		text.len = 0;
		kt_buf_puts(&text, "probe begin { ");
		for (int n = 0; n < 3000; n++)
			kt_buf_puts(&text, i == 1 ? "- " : units[i]);
		check_error((struct kt_script_options){ .text = kt_buf_str(&text) }, "nests over",
			    true);
	}
	kt_buf_fill(&text, ' ', 1 << 20);
	check_error((struct kt_script_options){ .text = kt_buf_str(&text) },
		    "the limit for a script", true);
}

/* Appends an expression over a, b and c, or over their values, and returns what it must give. */
static s64 random_expression(u64 *seed, int depth, const s64 *vars, struct kt_buf *out)
{
	static const char *const ops[] = { "+",	 "-", "*",  "&",  "|",	"^", "<<",
					   ">>", "<", ">=", "==", "&&", "||" };
	size_t op = kt_random(seed) % ARRAY_SIZE(ops), pick = kt_random(seed) % 6;
	s64 a, b;

	if (!depth) {
		if (pick < 3)
			kt_buf_putc(out, (char)('a' + pick));
		else
			kt_buf_printf(out, "(%" PRId64 ")", vars[pick - 3]);
		return vars[pick % 3];
	}
	kt_buf_puts(out, pick ? "(" : "~(");
	a = random_expression(seed, depth - 1, vars, out);
	kt_buf_printf(out, " %s ", ops[op]);
	b = random_expression(seed, (int)(kt_random(seed) % depth), vars, out);
	kt_buf_putc(out, ')');
	a = (s64[]){ (s64)((u64)a + b),
		     (s64)((u64)a - b),
		     (s64)((u64)a * b),
		     a & b,
		     a | b,
		     a ^ b,
		     (s64)((u64)a << (b & 63)),
		     a >> (b & 63),
		     a < b,
		     a >= b,
		     a == b,
		     a && b,
		     a || b }[op];
	return pick ? a : ~a;
}

TEST(arithmetic_agrees_with_c_whether_folded_or_run)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, want = { 0 };
	u64 seed = 1;

	kt_buf_puts(&text, "global c probe oneshot {\n");
	for (int i = 0; i < 500; i++) {
		s64 vars[] = { (s64)kt_random(&seed), (s64)(kt_random(&seed) % 5) - 2,
			       (s64)(kt_random(&seed) % 100) };

		kt_buf_printf(&text, "a = %" PRId64 "; b = %" PRId64 "; c = %" PRId64 "; println(",
			      vars[0], vars[1], vars[2]);
		kt_buf_printf(&want, "%" PRId64 "\n", random_expression(&seed, 4, vars, &text));
		kt_buf_puts(&text, ")\n");
	}
	kt_buf_puts(&text, "}");
	check_output((struct kt_script_options){ .text = kt_buf_str(&text) }, kt_buf_str(&want));
}

TEST(arrays_agree_with_a_table)
{
	KT_AUTO_BUF struct kt_buf text = { 0 }, want = { 0 };
	int lengths[8][40] = { 0 };
	u64 seed = 2;

	kt_buf_puts(&text, "global a probe oneshot {\n");
	for (int n = 0; n < 2000; n++) {
		int i = (int)(kt_random(&seed) % 8), j = (int)(kt_random(&seed) % 40),
		    action = (int)(kt_random(&seed) % 100);

		if (!action) {
			kt_buf_printf(&text, "delete a[%d, *]\n", i);
			memset(lengths[i], 0, sizeof(lengths[i]));
		} else if (action < 20) {
			kt_buf_printf(&text, "delete a[%d, \"%0*d\"]\n", i, j + 1, 0);
			lengths[i][j] = 0;
		} else {
			kt_buf_printf(&text, "a[%d, \"%0*d\"] .= \"%0*d\"\n", i, j + 1, 0, action,
				      0);
			lengths[i][j] += action;
		}
	}
	kt_buf_puts(
		&text,
		"for (n = 0; n < 8; n++) foreach (v = [i, j+] in a[n, *]) printdln(\" \", i, strlen(j), strlen(v)) }");
	for (int i = 0; i < 8; i++)
		for (int j = 0; j < 40; j++)
			if (lengths[i][j])
				kt_buf_printf(&want, "%d %d %d\n", i, j + 1, lengths[i][j]);
	check_output((struct kt_script_options){ .text = kt_buf_str(&text) }, kt_buf_str(&want));
}

TEST(printf_agrees_with_the_c_library)
{
	static const char *const flags[] = { "", "-", "0", "+", " ", "-+", "0+" };
	KT_AUTO_BUF struct kt_buf text = { 0 }, want = { 0 };
	char format[32];
	u64 seed = 3;

	kt_buf_puts(&text, "probe oneshot {\n");
	for (int i = 0; i < 500; i++) {
		const char *flag = flags[kt_random(&seed) % ARRAY_SIZE(flags)];
		const char *precision = *flag != '0' && i % 3 ? ".7" : "";
		s64 value = (s64)kt_random(&seed);

		value >>= kt_random(&seed) % 64;
		snprintf(format, sizeof(format), "%%%s%d%sl%c|", flag, 1 + i % 24, precision,
			 "duxXo"[i % 5]);
		kt_buf_printf(&text, "printf(\"%s\", %" PRId64 ")\n", format, value);
		kt_buf_printf(&want, format, value);
	}
	kt_buf_puts(&text, "}");
	check_output((struct kt_script_options){ .text = kt_buf_str(&text) }, kt_buf_str(&want));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(syntax),
		cmocka_unit_test(values_and_functions),
		cmocka_unit_test(arrays_and_aggregates),
		cmocka_unit_test(histograms_have_systemtaps_layout),
		cmocka_unit_test(formats),
		cmocka_unit_test(probes_and_aliases),
		cmocka_unit_test(mistakes_are_located_and_explained),
		cmocka_unit_test(errors_end_the_run),
		cmocka_unit_test(arguments_parameters_and_limits),
		cmocka_unit_test(deep_or_huge_scripts_are_refused),
		cmocka_unit_test(arithmetic_agrees_with_c_whether_folded_or_run),
		cmocka_unit_test(arrays_agree_with_a_table),
		cmocka_unit_test(printf_agrees_with_the_c_library),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
