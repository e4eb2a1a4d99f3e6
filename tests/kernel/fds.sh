# shellcheck shell=bash
# quick run: 6.1
# shellcheck source=tests/support/fds.sh
. "$TOP/tests/support/fds.sh"

test_random_operations_agree_with_proc() { check_random_descriptors 1 120; }
test_what_was_open_before_attaching() { check_attached_descriptors; }
test_paths_and_globs() { check_paths_and_globs; }

# Both trace one run, so each call's first descriptor must have the same text. The guest lacks the
# modules that strace needs for the ends of sockets, so those are checked against the port.
test_a_server_and_its_client_agree_with_strace() {
	need strace redis-server redis-cli
	local file calls=read,write,close,accept4,epoll_ctl,sendto,recvfrom ends='s/<(TCP|TCPv6):.*/<\1/'
	run_ok ktrace syscalls -y -b 16M -e $calls --format json -- \
		strace -ff -yy -qq -e signal=none -e $calls -o theirs bash -c 'exec &>/dev/null
			redis-server --port 40406 --bind 127.0.0.1 --save "" --dir . --logfile log &
			until redis-cli -p 40406 save | grep -q OK; do sleep 0.1; done
			redis-cli -p 40406 shutdown nosave; wait'
	jq -r '"\(.tid) \(.event[8:])(\(.args | sub(", .*"; ""))"' out >all
	rm out
	assert_has all ' read\([0-9]+<TCP:\[127\.0\.0\.1:40406->127\.0\.0\.1:[0-9]+\]>'
	assert_has all ' sendto\([0-9]+<TCP:\[127\.0\.0\.1:[0-9]+->127\.0\.0\.1:40406\]>'
	sed -E "$ends" all | LC_ALL=C sort >ours
	for file in theirs.*; do
		sed -E "s/(, .*|\) += .*)//; s/^/${file#*.} /; $ends" "$file"
	done | LC_ALL=C sort >theirs
	(($(wc -l <theirs) > 100)) || fail "strace saw only $(wc -l <theirs) calls"
	LC_ALL=C comm -13 ours theirs >differ
	[[ ! -s differ ]] || fail "only strace says: $(head differ)"
}
