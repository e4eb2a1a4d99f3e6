# shellcheck shell=bash
# Probes as -e takes them. tests/workloads/probed.c has the values that these expect.

test_kernel_parameters_chains_and_returns() {
	local inode third=dx flags=33793
	[[ $HOSTTYPE != aarch64 ]] || third=x2 flags=132097
	inode=$(stat -c %i /dev/null)
	ktrace record -e 'kprobe:vfs_write(count, file->f_flags, file->f_inode->i_ino, file->f_path.dentry->d_name.name:string)' \
		-f 'count > 1024' -e kretprobe:vfs_read -f 'ret < 0' --stack \
		-e 'kprobe:sys_pwrite64(*)' -e 'kprobe:do_sys_openat2(filename, how->flags)' \
		-e "p:mine/raw ksys_write n=%$third:u32" -f 'n == 3000' -e 'r:back vfs_write' -- probed
	run_ok ktrace report
	assert_count out ' vfs_write: ' 3
	assert_has out " vfs_write: .* count=2000 f_flags=$flags i_ino=$inode name=\"null\""
	assert_count out ' vfs_read: .* ret=-9$' 1
	! kernel_has stacks-past-returns || assert_has out 'ksys_read'
	assert_has out "$SYS"'pwrite64: .* fd=3 buf=0x[0-9a-f]+ count=33 pos=4444$'
	assert_has out 'do_sys_openat2: .* filename="/dev/null" flags='"$flags\$"
	assert_count out ' raw: .* n=3000$' 1
	assert_count out ' back: .* ret=33$' 1
}

test_entry_arguments_at_return() {
	run ktrace -e 'kretprobe:vfs_write(count)' -- probed
	if ! kernel_has entry-args; then
		assert_has err "'count' cannot be read when vfs_write returns"
	else
		assert_has out ' count=4000 ret=4000$'
	fi
}

test_clones_namesakes_and_aliases() {
	local namesakes
	namesakes=$(grep -c ' s_next$' /proc/kallsyms)
	run_ok ktrace -e kprobe:finish_task_switch -e kprobe:s_next -e 'kprobe:*_sys_getppid' -e kprobe:getname_flags \
		-- bash -c 'sleep 0.01'
	kernel_has 'finish_task_switch()' ||
		assert_has err 'probing finish_task_switch as finish_task_switch.isra.0.*arguments there may differ'
	assert_has out ' finish_task_switch: '
	assert_has err "$namesakes functions are called s_next"
	! kernel_has 'getname_flags.part.0()' || assert_has err 'split getname_flags'
	assert_lacks out '__(do|ia32)_sys_getppid:'
	assert_has out " ${SYS}getppid: "
	local files=(/proc/kallsyms)
	[[ ! -d /sys/kernel/debug/mce ]] || files+=(/sys/kernel/debug/mce/severities-coverage)
	run_ok ktrace -e kprobe:s_next -- grep -c -m9 . "${files[@]}"
	assert_eq "$(grep -ao 's_next: .*' out | sort -u | wc -l)" ${#files[@]} 'the number of s_next that were hit'
}

test_wildcard_skips_and_lists() {
	run_ok ktrace -e 'kprobe:vfs_[rw]*(count)' -e 'kprobe:ext4:ext4_file_write_*' -e 'kprobe:*_create_file' \
		-- bash -c 'probed; echo >/mnt/disk/probes'
	assert_has err "skips [0-9]+ where those fields cannot be read: .*vfs_rename"
	assert_has err "skips [0-9]+ that cannot be probed: .*trace_create_file"
	assert_count out ' vfs_write: .* count=[1-4]000$' 4
	assert_count out ' ext4_file_write_iter: ' 1
}

# A filter makes them real kprobes, where otherwise the function tracer stands in.
test_many_entries_are_batched_with_the_same_result() {
	local job="cat $TRACEFS/instances/*/current_tracer >tracer; counted write 7; true"
	local lines='s/^ *counted-[0-9]+ .*[0-9]: ([a-z_]+):.*/\1/p'
	run_ok ktrace -e 'kprobe:ksys_[rwlmdpf]*' -f 'common_pid != 0' -c "$job"
	assert_eq "$(<tracer)" nop
	sed -nE "$lines" out >expected
	run_ok ktrace -e 'kprobe:ksys_[rwlmdpf]*' -e 'kprobe:vfs_writ*' -o saved.dat -c "$job"
	assert_eq "$(<tracer)" function
	sed -nE "$lines" out | grep ^ksys | diff expected -
	assert_count out 'counted-.* vfs_write: ' 7
	assert_count <(trace-cmd report -N saved.dat) 'counted-.* ksys_write: ' 7
}

test_missed_returns_are_counted() {
	local read=pipe_read
	! kernel_has 'anon_pipe_read()' || read=anon_pipe_read
	run_ok ktrace --maxactive 2 -e kretprobe:$read -- probed block 10
	assert_count out " $read: .* ret=1\$" 2
	assert_has err 'pipe_read.* 8 '
	run_ok ktrace -e kretprobe:$read -- probed block 10
	assert_count out " $read: .* ret=1\$" 10
}

test_unknown_functions_say_why() {
	run ktrace -e kprobe:vfs_wirte -d 1
	assert_status 2
	assert_has err "probably inlined.*vfs_write"
	run ktrace -e 'kprobe:vfs_write(file->f_flag)' -d 1
	assert_status 2
	assert_has err "struct file has no member 'f_flag'.*f_flags"
	run ktrace -e kprobe:start_kernel -d 1
	assert_has err 'only at boot'
}

check_user_probes() {
	run_ok ktrace -e "uprobe:$1:work(n=arg1:s32, s=arg2:string)" -e "uretprobe:$1:work" -f 'ret < 0' \
		-e "uprobe:$1:walk(node->next->low, node->next->level, node->next->name, node->grid[1][2], id.minor)" \
		-e "uprobe:$1:many(b, f, seventh, eighth)" -e "uprobe:$1:make_large(seed)" \
		-e "usdt:$1:demo:tick(arg1, arg2, arg3:string, arg4)" -e "usdt:$1:all-done" -- "$1"
	assert_count out ' work: .* n=-?[012] s="hello"$' 5
	assert_count out ' work: .* ret=-[24]$' 2
	assert_has out ' walk: .* low=-3 level=21 name="last" grid=6 minor=9$'
	assert_has out ' many: .* b=-3 f=7 seventh=-8 eighth=9$'
	assert_has out ' make_large: .* seed=77$'
	if [[ $1 == *lld ]]; then
		assert_has err 'wrong copy of its semaphore'
	else
		assert_count out ' tick: .* arg1=(-1|0|1) arg2=200 arg3="hello" arg4=41$' 3
		assert_lacks err semaphore
	fi
	assert_count out ' all__done: ' 1
}

test_position_independent() {
	mkdir 'a b#'
	cp "$WORKLOADS/probed" 'a b#'
	check_user_probes './a b#/probed'
}

test_fixed_address_unoptimised() {
	check_user_probes probed-fixed
}

test_linked_by_lld() {
	need probed-lld
	check_user_probes probed-lld
}

test_separate_debug_file() {
	check_user_probes probed-stripped
}

test_libc_with_stacks_after_exit() {
	local first=2.2.5
	[[ $HOSTTYPE != aarch64 ]] || first=2.17
	ktrace record -e uretprobe:libc:malloc -f 'ret == 0' --ustack -e 'uprobe:c:strlen(s=arg1:string)' \
		-f 's == "hello"' -e "uprobe:libc.so.6:malloc@GLIBC_$first(arg1:x64)" -- probed 2>warnings
	assert_has warnings 'strlen is an indirect function'
	run_ok ktrace report
	assert_count out ' malloc: .* ret=0(x0)?$' 3
	assert_count out ' malloc: .* arg1=0x4000000000000000$' 3
	assert_count out ' strlen: .* s="hello"$' 3
	assert_count out '=> call_functions.* at probed.c' 9
}

test_unreadable_string_is_not_empty() {
	run_ok ktrace -e 'uprobe:probed:work(s=arg1:string)' -- probed
	assert_count out ' work: .*\(fault\)' 5
}

test_exceptions_survive() {
	run_ok ktrace -e 'uprobe:throws:check(limit, this->id)' -e 'uretprobe:throws:shop::*' -e uretprobe:libc:malloc -- throws
	assert_count out ' shop__Cart__check: .* limit=[0-4] id=12$' 5
	assert_has out ' ret=42$'
	assert_has out ' ret=66$'
}

test_go() {
	need probed-go
	run_ok ktrace -e 'uprobe:probed-go:main.add(a, arg2)' -e uretprobe:probed-go:main.add -- probed-go
	assert_has out ' ret=42$'
	assert_has out ' a=40 arg2=2$'
}

# first_byte PID FILE FUNCTION: the first byte of the function in that process, in hexadecimal.
first_byte() {
	local addr
	read -r addr _ < <(nm "$2" | grep " $3\$")
	dd if="/proc/$1/mem" bs=1 skip=$((16#$addr)) count=1 status=none | od -An -tx1
}

test_bystander_has_no_breakpoint() {
	local target bystander before breakpoint=' cc'
	[[ $HOSTTYPE != aarch64 ]] || breakpoint=' a0' # of brk #5
	mkfifo go idle
	probed-fixed wait <go >target.out &
	target=$!
	probed-fixed wait <idle >bystander.out &
	bystander=$!
	exec 7>go 8>idle
	eventually test -s target.out -a -s bystander.out
	before=$(first_byte "$bystander" "$WORKLOADS/probed-fixed" work)
	start_ktrace -e 'uprobe:work(n)' -x "$target" 7>&- 8>&-
	assert_eq "$(first_byte "$target" "$WORKLOADS/probed-fixed" work)" "$breakpoint" "the target's code"
	assert_eq "$(first_byte "$bystander" "$WORKLOADS/probed-fixed" work)" "$before" "the bystander's code"
	echo >&8
	echo >&7
	exec 7>&- 8>&-
	wait
	assert_count out ' work: ' 5
	assert_count out "-$target .* work: " 5
}

test_another_mount_namespace() {
	local target
	mkdir inside
	mkfifo go
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount -t tmpfs none inside && cp "$1" inside/real && ln -s "$PWD/inside/real" inside/app &&
		exec inside/app wait' sh "$(command -v probed-lld || command -v probed)" <go >target.out &
	target=$!
	exec 7>go
	eventually test -s target.out
	start_ktrace -e "uprobe:$PWD/inside/app:work(n)" -e usdt:tick -e uretprobe:libc:malloc -f 'ret == 0' -x "$target" 7>&-
	echo >&7
	exec 7>&-
	wait
	assert_count out ' work: .* n=-?[012]$' 5
	assert_count out ' tick: ' 3
	assert_count out ' malloc: ' 3
}
