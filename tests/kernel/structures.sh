# shellcheck shell=bash
# quick run: 6.12
# shellcheck source=tests/support/structures.sh
. "$TOP/tests/support/structures.sh"
# shellcheck source=tests/support/strace.sh
. "$TOP/tests/support/strace.sh"

need_event_probes() {
	need_kernel eprobes
}

test_known_structures_live_and_recorded() {
	need_event_probes
	run_ok ktrace syscalls -o calls.dat -- structures
	assert_structures out
	assert_lacks err addresses
	ktrace syscalls -i calls.dat | cmp - out
}

test_long_data_of_chosen_calls_with_stacks() {
	need_event_probes
	run_ok ktrace syscalls -s 9999 -e write,writev,sendmsg --stack --format json -- structures
	assert_has err 'only 2048 bytes'
	assert_lacks err addresses
	assert_json_lines out 'any(.decoded.buf.text == "0123456789" * 10 and (.stack | index("main"))) and
		any(.decoded.vec[3].iov_base.hex == "1b31ff") and any(.decoded.msg.msg_name.sun_path == "known.sock")'
}

test_a_shell_pipeline_agrees_with_strace() {
	need_event_probes
	need strace
	seq 3000 >numbers
	assert_agrees_with_strace 250 sh -c 'ls -l numbers; cat numbers | sort -r | uniq -c | tail -3'
}

test_git_agrees_with_strace() {
	need_event_probes
	need strace git
	git init -q repo
	seq 100 >repo/file
	git -C repo add file
	assert_agrees_with_strace 250 \
		git -C repo -c user.name=a -c user.email=a@example.com -c maintenance.auto=0 commit -m first
}

test_a_client_and_a_server_agree_with_strace() {
	need_event_probes
	need strace
	assert_agrees_with_strace 180 structures serve 10
	assert_count ours 'accept4\(.*inet_addr\("127.0.0.1"\)}, \[128 => 16\], SOCK_CLOEXEC' 10
	assert_count ours 'epoll_p?wait\(.*\[{events=EPOLLIN, data={u32=77, u64=77}}\]' 10
}
