# shellcheck shell=bash disable=SC2016
# Handlers that run in the kernel must give the VM's answer. OFFLOAD_SEED tries other scripts.

# pick WORD...: sets $picked. The generator is our own, so that a seed means the same everywhere.
pick() {
	seed=$(((seed * 1103515245 + 12345) % 2147483648))
	shift $((seed / 65536 % $#))
	picked=$1
}

# Sets $point, $value and $tests to a probe, a number that it has and conditions on that.
pick_probe() {
	pick write lseek vfs_write ksys_lseek return
	[[ $picked != ksys_lseek || $HOSTTYPE != aarch64 ]] || picked=vfs_write # there it is inlined
	case $picked in
	write) point=syscall.write value=count ;;
	lseek) point=syscall.lseek value=offset ;;
	vfs_write) point='kernel.function("vfs_write")' value='$count' ;;
	ksys_lseek) point='kernel.function("ksys_lseek")' value='$offset' ;;
	return) point='kernel.function("vfs_write").return' value='$return' ;;
	esac
	tests=(1 1 "$value > 3" "$value <= 1023 && $value != 2" "$value < 0 || $value == 1024" "$value & 1"
		'execname() == "exe"' 'execname() =~ "^e"' 'tid() == target()' 'pid() == target()')
}

# Prints handler number $1 with what reports it: at the end, or through a timer that clears it.
generate_handler() {
	local point value tests key test update report g=g$1
	pick_probe
	pick "${tests[@]}" && test=$picked
	pick '"all"' 'execname()' 'execname()' 'sprint(strlen(execname()))' 'sprint(tid() == pid())' && key=$picked
	# A table has three keys.
	[[ $key != *tid* || $test != *'=~'* ]] || test=1
	pick count sum buckets extremes ticks tick_buckets
	[[ $key$test != *id*id*id* && $key$test != *execname*id* ]] || picked=sum
	case $picked in
	count) update="${g}[$key]++" report="println(${g}[k])" ;;
	sum) update="${g}[$key] += $value" report="println(${g}[k])" ;;
	buckets) update="${g}[$key] <<< $value" report="println(@sum(${g}[k])); print(@hist_log(${g}[k]))" ;;
	extremes) update="${g}[$key] <<< $value" report="printdln(\" \", @count(${g}[k]), @min(${g}[k]), @max(${g}[k]), @avg(${g}[k]))" ;;
	ticks)
		update="t${g}[$key] -= $value" report="println(${g}[k])"
		echo "global t$g function flush_$g() { foreach (k in t$g) ${g}[k] += t${g}[k]; delete t$g }"
		;;
	tick_buckets)
		update="t${g}[$key] <<< $value" report="println(${g}[k])"
		echo "global t$g function flush_$g() { foreach (k in t$g) foreach (b in @hist_log(t${g}[k]))
			${g}[sprint(k, b)] += @hist_log(t${g}[k])[b]; delete t$g }"
		;;
	esac
	[[ $update != t* ]] || echo "probe timer.ms(20), end(-1) { flush_$g() }"
	echo "global $g probe $point { if (!($test)) next; $update }"
	echo "probe end { foreach (k+ in $g) { print(\"$g \", k, \" \"); $report } }"
}

# agree FILE N: the script prints the same in both places, and N of its handlers are offloaded.
agree() {
	run_ok ktrace explain "$1" -- edges
	cp out explained
	kernel_has hist || set -- "$1" "$(grep -c 'only counting' explained || true)"
	assert_count explained 'which (hist triggers do exactly|the kernel does exactly|a hist variable holds)' "$2"
	run_ok ktrace run --no-offload "$1" -- edges
	mv out expected
	run_ok ktrace run "$1" -- edges
	diff -U1 expected out || fail "the kernel and the VM disagree on $1"
}

test_generated_handlers_agree_with_the_vm() {
	local seed=${OFFLOAD_SEED:-1} i
	for i in {1..18}; do generate_handler "$i"; done >generated.kt
	agree generated.kt 18
	assert_has out '^g[0-9]+ exe '
}

test_shorthands_are_exact_across_exec() {
	cat >short.kt <<-'EOF'
		probe kernel.function("vfs_write") { count }
		probe syscall.lseek { count by execname }
		probe syscall.write { sum(count) by execname, fd }
		probe kernel.function("vfs_write") { hist($count) by execname }
		probe kernel.function("__*64_sys_lseek"), kernel.function("ksys_write") { count by ppfunc() }
		probe kernel.trace("sched_process_exec") { count by execname }
	EOF
	agree short.kt 6
	assert_has out 'vfs_write.* 40$'
	assert_has out 'exe +24$'
	assert_has out 'exe +9 +6,?194$'
}

test_pairs_agree_and_recursion_stays_in_the_vm() {
	cat >pairs.kt <<-EOF
		global sleeps, sized, nested, start, kept, calls
		probe kernel.function("do_nanosleep").return {
			sleeps[execname()] <<< (gettimeofday_ns() - @entry(gettimeofday_ns())) / 1000000
		}
		probe kernel.function("vfs_write").return { if (\$return > 4) sized <<< @entry(\$count) }
		probe process("$WORKLOADS/edges").function("descend").return {
			nested <<< gettimeofday_us() - @entry(gettimeofday_us())
		}
		probe syscall.nanosleep, syscall.lseek { start[tid()] = gettimeofday_us() }
		probe syscall.nanosleep.return {
			t = start[tid()]
			if (!t) next
			delete start[tid()]
			kept <<< gettimeofday_us() - t
		}
		probe syscall.*.return { if (name =~ "write|seek") calls[name] <<< gettimeofday_ns() - @entry(gettimeofday_ns()) }
		probe end {
			foreach (k in sleeps) printdln(" ", k, @count(sleeps[k]), @min(sleeps[k]) >= 19, @max(sleeps[k]) < 9000)
			printdln(" ", "sized", @count(sized), @sum(sized))
			printdln(" ", "nested", @count(nested), @min(nested) >= 20000)
			printdln(" ", "kept", @count(kept), @avg(kept) >= 20000, @avg(kept) < 9000000)
			foreach (k in calls) printdln(" ", k, @count(calls[k]))
		}
	EOF
	# A table by call number needs to tell 32-bit calls apart.
	if kernel_has compat-tables; then agree pairs.kt 5; else agree pairs.kt 4; fi
	! kernel_has hist || assert_has explained 'user probe'
	assert_eq "$(tail -n 7 out | tr '\n' ,)" \
		'edges 1 1 1,exe 2 1 1,sized 20 12348,nested 20 1,kept 4 1 1,lseek 48,write 40,'
}

# Triggers run before and after the run too, and then on another clock.
test_calls_that_span_the_start_or_the_end_are_left_out() {
	local count least
	for _ in 1 2 3 4; do counted nap 100000 & done
	trap 'kill $(jobs -p); wait' EXIT
	cat >spans.kt <<-EOF
		global waits
		probe syscall.nanosleep.return { waits <<< gettimeofday_us() - @entry(gettimeofday_us()) }
		probe timer.ms(1500) { system("sleep 8") }
		probe end { printdln(" ", @count(waits), @min(waits)) }
	EOF
	run_ok ktrace explain spans.kt
	! kernel_has hist || assert_has out '^  kernel: it only pairs'
	run_ok ktrace run spans.kt -d 2
	read -r count least <out
	assert_between "$least" 50000 9000000 "the shortest wait"
	assert_between "$count" 4 400 "the waits in two seconds"
}

test_explain_says_why_a_handler_stays_in_the_vm() {
	need_kernel hist
	cat >stay.kt <<-'EOF'
		global a, b, c, d, e, f
		probe kernel.function("vfs_write") { a[$count]++ }
		probe kernel.function("vfs_write") { b <<< $count }
		probe kernel.function("vfs_write") { c <<< $count }
		probe kernel.function("vfs_write") { d++ }
		probe kernel.function("vfs_read") { println(d) }
		probe kernel.function("vfs_open").return { e += gettimeofday_ns() - @entry(gettimeofday_ns()) }
		probe kernel.function("vfs_write") { f[uid()]++ }
		probe timer.s(1) { println(@max(b), @variance(c)); delete b }
	EOF
	run_ok ktrace explain stay.kt
	assert_lacks out 'hist:keys'
	for why in '\$count may take more values' 'a timer clears b' '@variance .* of c' \
		'd is also read' 'it prints' 'calls may nest' 'needs uid\(\)'; do
		assert_has out "$why"
	done
}
