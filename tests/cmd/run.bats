#!/usr/bin/env bats
# ktrace run and explain, with scripts that need no kernel.
# shellcheck disable=SC2016

load ../support/bats

@test "a script comes from -e, a file, standard input or a #! line" {
	run -0 ktrace run -e 'probe oneshot { println("hello world") }'
	[ "$output" = "hello world" ]
	printf '#!/usr/bin/env -S ktrace run\nprobe oneshot { println($1 + 1, @2) }\n' >s.kt
	chmod +x s.kt
	[ "$(ktrace run s.kt 1 a)$(ktrace run - 2 b <s.kt)$(./s.kt -4 c)" = 2a3b-3c ]
}

@test "files are read as editors save them, or refused with the cause" {
	printf '\xef\xbb\xbf# t: Why?\r\n# param: --n N=4  how many\r\nprobe oneshot {\r\n print(@n) }\r\n' >dos.kt
	printf '# comment\rprobe oneshot { print(5) }\r' >mac.kt
	[ "$(ktrace run dos.kt)$(ktrace run mac.kt)" = 45 ]
	printf '\xff\xfep\0' >wide.kt
	run -2 ktrace run wide.kt
	[[ $output == *"UTF-16; save it as UTF-8" ]]
	run -2 ktrace run iotim
	[[ $output == *"did you mean 'iotime'?" ]]
}

@test "a mistake has status 2 and a caret, and an error while running has status 1" {
	run -2 ktrace run -e 'probe begin { print(1 +) }'
	[ "${lines[0]}" = "ktrace: <-e>:1:24: expected an expression, not ')'" ]
	[ "${lines[2]}" = "                           ^" ]
	run -1 ktrace run -e 'probe begin { error("no luck") }'
	[[ $output == *"1:15: no luck"*"in probe begin" ]]
	run -2 ktrace run -g -e 'probe begin { }'
	[[ $output == *"no guru mode"* ]]
}

@test "the command starts after begin, ends before end, and gives its status" {
	run -3 ktrace run -e 'probe begin { println(target() > 0) } probe end { println("end") }' \
		-c 'echo mid; exit 3'
	[ "$output" = $'1\nmid\nend' ]
}

@test "timers fire on time until -T, and Ctrl-C still runs the end probes" {
	run -0 ktrace run -e 'global n probe timer.ms(10) { if (++n == 3) exit() } probe end { print(n) }' -T 60
	[ "$output" = 3 ]
	run -0 ktrace run -e 'probe timer.s(99) { print(1) } probe end { print(2) }' -T 10ms
	[ "$output" = 2 ]
	run -0 ktrace run -e 'probe begin { system(sprintf("kill -INT %d", stp_pid())) } probe end { print(3) }'
	[ "$output" = 3 ]
}

@test "Ctrl-C stops a handler that goes on and on" {
	run -1 ktrace run -D MAXACTION=1000000000000 -e \
		'probe begin { system(sprintf("kill -INT %d", stp_pid())); while (1) system("sleep 0.1") }'
	[[ $output == *"still running a second after the signal"*"in probe begin" ]]
}

@test "a timer that cannot keep up skips ticks, so that the run ends" {
	run -0 ktrace run -e 'probe timer.us(100) { system("sleep 0.1") } probe end { print("end") }' -T 1
	[[ $output == *"timer.us(100) takes longer than its period"*end ]]
}

@test "a closed pipe ends the run quietly" {
	ktrace run -e 'probe timer.ms(1) { println("y") }' 2>err | head -1
	[ ! -s err ]
}

@test "input probes read standard input" {
	run -0 ktrace run -e 'probe input.line { print(strlen(line)); if (line == "c") exit() }' -d 60 < <(printf 'ab\nc')
	[ "$output" = 31 ]
}

@test "-o, switch_file, -G and -I work together" {
	mkdir lib
	echo '@define two %( 2 %)' >lib/a.stpm
	echo 'global base probe begin { base = 10 } function add(n) { return base + n }' >lib/b.stp
	echo 'probe begin { print("unused") }' >lib/c.stp
	ktrace run -I lib -G n=5 -o out -e 'global n probe oneshot { print(add(n)); switch_file(); print(@two) }'
	[ "$(cat out) $(cat out.1)" = "15 2" ]
}

@test "a header gives a script its help and its parameters" {
	cat >t.kt <<-'END'
		# t: How big?
		# param: --size SIZE=1k  the size
		# param: --who NAME  whom to tell
		# needs: nothing
		probe oneshot { print(@who, @size) }
	END
	[ "$(ktrace run t.kt me)$(ktrace run t.kt --size 2k --who=you)" = me1024you2048 ]
	run -0 ktrace run t.kt --help
	[[ $output == *"How big?"*"--size SIZE  the size (default 1k)"*"Needs: nothing"* ]]
	run -2 ktrace run t.kt me --sise 1
	[[ $output == *"did you mean --size?" ]]
	run -2 ktrace run t.kt me --size big
	[[ $output == "ktrace: --size: 'big'"* ]]
	sed -i s/--size/--output/ t.kt
	run -2 ktrace run t.kt me
	[[ $output == *"--output has the name of a flag"* ]]
}

@test "a parameter keeps a name that a target flag has too" {
	printf '%s\n' '# param: --unit NAME=ms  the unit' 'probe begin { println(@unit); exit() }' >units.kt
	run -0 ktrace run units.kt --unit us
	[[ $output == us ]]
}

@test "json and prometheus carry the globals, and the script's own text goes aside" {
	script='global n, s probe oneshot { who = "a\"b"; n[who] += 2; s <<< 3; print(@hist_log(s)); count }'
	ktrace run --format json -e "$script" >out 2>err
	grep -q 'value |' err
	[ "$(jq -c '[.name, .keys, .rows[0].value // .rows[0].buckets]' out | tr -d '\n')" = \
		'["n",["who"],2]["s",[],[{"low":2,"high":3,"count":1}]]["count",[],1]' ]
	ktrace run --format prometheus -e "$script" 2>err | grep -v '^#' >out
	diff - out <<-'END'
		ktrace_n{who="a\"b"} 2
		ktrace_s_bucket{le="3"} 1
		ktrace_s_bucket{le="+Inf"} 1
		ktrace_s_sum 3
		ktrace_s_count 1
		ktrace_count1{probe="oneshot"} 1
	END
	run -0 ktrace run --format prometheus -e \
		'global a probe oneshot { a[1, "x"] = 2 } probe prometheus { @prometheus_dump_array2(a, "m", "i", "s") }'
	[ "$output" = 'm{i="1",s="x"} 2' ]
}

@test "json and prometheus stay valid whatever the names, the bytes and system() print" {
	run -0 --separate-stderr ktrace run --format json -e \
		'global n, _hidden probe oneshot { system("echo noise"); n++; _hidden++ }'
	[ "$output" = '{"name":"n","keys":[],"rows":[{"key":[],"value":1}]}' ]
	ktrace run --format prometheus -e 'global s, s_count, a, count1
		probe oneshot { s <<< 3; s_count = 7; key2 = le = 1; a[key2, "\xffé", le] = 2; count1 = 5; count }' >out
	diff - <(grep -v '^#' out) <<-'END'
		ktrace_s_sum 3
		ktrace_s_count 1
		ktrace_s_count_ 7
		ktrace_a{key2="1",key2_="\\xffé",le_="1"} 2
		ktrace_count1 5
		ktrace_count1_{probe="oneshot"} 1
	END
}

@test "on a terminal, literals keep their escapes and computed characters lose them" {
	echo 'probe oneshot { c = 26 + strlen("x"); ansi_reset_color(); printf("%c[1m", c) }' >s.kt
	[ "$(script -qec 'ktrace run s.kt' /dev/null </dev/null)" = $'\e[0m\\033[1m' ]
	[ "$(ktrace run s.kt)" = $'\e[0m\e[1m' ]
}

@test "explain runs nothing" {
	run -0 ktrace explain -e 'probe begin { system("touch ran") } probe nowhere? { }' -c 'touch ran'
	[[ $output == "probe begin (<-e>:1)"$'\n'"  VM: "*"probe nowhere"*"none of its points exists"* ]]
	[ ! -e ran ]
}

@test "none of SystemTap's examples crashes the compiler" {
	[ -d /usr/share/systemtap/examples ] || skip "systemtap-doc is not installed"
	echo '  sh-1  [000] ....  1.000000: sched_wakeup: comm=sh pid=1 prio=120 target_cpu=000' >trace
	ktrace explain -i trace -e 'probe begin { }' >out
	find /usr/share/systemtap/examples /usr/share/doc/systemtap*/ -name '*.stp' -print0 |
		xargs -0 sh -c 'for f; do
			ktrace explain -i trace "$f" 1 2 3 >out 2>err
			[ $? -le 2 ] || { echo "$f"; exit 1; }
		done' sh
}
