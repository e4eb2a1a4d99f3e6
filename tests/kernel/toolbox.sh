# shellcheck shell=bash disable=SC2154
# quick run: 6.1
# shellcheck source=tests/support/tools.sh
. "$TOP/tests/support/tools.sh"

# shellcheck source=tests/support/cgroups.sh
. "$TOP/tests/support/cgroups.sh"

LONG='([5-9][0-9]|[0-9]{3})(\.[0-9]+)? ms|[0-9.]+ s' # 50 ms or more

test_network() {
	watch network tcpconnect tcpaccept 'tcpretrans -a' 'dropwatch -a'
	has tcpconnect "$pid errands 127.0.0.1 $client4 127.0.0.1 $server4"
	has tcpconnect "$pid errands ::1 $client6 ::1 $server6"
	has tcpaccept "$pid errands 127.0.0.1 $server4 127.0.0.1 $client4"
	has tcpaccept "$pid errands ::1 $server6 ::1 $client6"
	has tcpretrans "$pid errands 127.0.0.1 $client4 127.0.0.1 $server4 TCP_ESTABLISHED" "$retransmits"
	if kernel_has skb/kfree_skb/reason; then
		has dropwatch '9 (__udp4_lib|udp)_rcv NO_SOCKET'
		has dropwatch '[1-9] tcp_v4_rcv SOCKET_FILTER'
	else
		has dropwatch '9 __udp4_lib_rcv unknown'
		has dropwatch '[1-9][0-9]* tcp_v4_rcv unknown'
	fi
}

# Another run of the workload loses its packets meanwhile.
test_network_tools_follow_a_target_by_its_sockets() {
	mkdir other
	(cd other && : >go && while [[ ! -e ../stop ]]; do errands old-sockets >/dev/null; done) &
	watch 'old-sockets network' tcpretrans dropwatch
	: >stop
	wait
	has tcpretrans "$pid errands 127.0.0.1 [0-9]+ 127.0.0.1 $old_port TCP_ESTABLISHED" "$old_retransmits"
	has tcpretrans "$pid errands 127.0.0.1 $client4 127.0.0.1 $server4 TCP_ESTABLISHED" "$retransmits"
	has tcpretrans '.*TCP_.*' $((old_retransmits + retransmits))
	has dropwatch '6 udp_queue_rcv_one_skb (SOCKET_FILTER|unknown)'
	has dropwatch '.*NO_SOCKET' 0
	has dropwatch '[1-9][0-9]+ more were of other sockets, or of none.*'
}

test_connections_and_names() {
	watch 'transfer lookups' tcplife 'tcptop --interval 1h' 'tcprtt --by peer' gethostlatency
	has tcplife "$pid errands 127.0.0.1 [0-9]+ 127.0.0.1 $port 5000 300 ($LONG)"
	has tcplife "$pid errands 127.0.0.1 $port 127.0.0.1 [0-9]+ 300 5000 ($LONG)"
	has tcptop "$pid errands 127.0.0.1 [0-9]+ 127.0.0.1 $port 5000 300"
	has tcptop "$pid errands 127.0.0.1 $port 127.0.0.1 [0-9]+ 300 5000"
	has tcprtt '127.0.0.1: ([6-9]|[12][0-9]) packets, mean [1-9][0-9]* us'
	has gethostlatency "$pid errands $TIME found 127.0.0.[78]" 2
	has gethostlatency "$pid errands $TIME failed no-number"
}

test_lock_order() {
	watch orders lockorder
	paragraphs lockorder
	has lockorder "errands \($pid\) takes two mutexes in both orders: $first is held, and $second taken, in .* forwards .* $second is held, and $first taken, in .* backwards .*"
	has lockorder '1 pair was taken in both orders'
}

test_kernel_locks() {
	need_kernel lock/contention_begin/flags
	watch position klocks
	assert_has klocks "^[1-9][0-9]* $TIME $TIME mutex _*fdget_pos < .*(lseek|read)$"
}

test_a_tool_that_cannot_run_says_what_it_needs() {
	KTRACE_WITHOUT=kprobes run ktrace run tcptop -- true
	assert_status 1
	assert_has err '^ktrace: tcptop cannot run here, as it needs kprobes and BTF: .*CONFIG_KPROBE_EVENTS'
	assert_lacks err 'kernel\.function'
	run ktrace run funccount no_such_function -- true
	assert_status 2
	assert_lacks err 'cannot run here'
	[[ ! -d $TRACEFS/events/lock/contention_begin ]] || return 0
	run ktrace run klocks -- true
	assert_status 1
	assert_has err 'klocks cannot run here, as it needs lock events.*Linux 5\.19'
}

test_exits_and_capabilities() {
	watch 'processes exits rights' 'exitsnoop --show failed' capable
	has exitsnoop "$exited $pid errands ($LONG) status 3"
	has exitsnoop "$killed $pid errands $TIME SIGUSR2"
	has exitsnoop '.* status 0' 0
	has capable "$pid errands 0 granted CAP_NET_RAW"
	has capable "$pid errands 1234 refused CAP_NET_RAW"
}

test_run_queues() {
	watch crowd 'runqlen --by cpu' 'runqslower --min 1ms'
	has runqlen '0 3 [1-9][0-9]+ [0-9]+%'
	assert_has runqslower "^[0-9]+ errands $TIME 0 [0-9]+ errands$"
	assert_eq "$(awk '$2 != "errands"' runqslower | wc -l)" 1 'lines of others, with the heading'
}

test_paths() {
	watch paths statsnoop filelife
	has statsnoop "$pid errands [a-z0-9]*stat[a-z]* ok brief"
	has statsnoop "$pid errands [a-z0-9]*stat[a-z]* ENOENT absent"
	has statsnoop "$pid errands f?access[a-z0-9]* ok data"
	has statsnoop "$pid .*" 3
	has filelife "$pid errands ($LONG) 1234 brief"
	has filelife "$pid .*"
}

test_syncs() {
	local device
	device=$(stat -Lc %Hr:%Lr /dev/vda)
	sync
	watch 'disk syncs' syncsnoop writeback 'biostacks --top 100'
	has syncsnoop "$pid errands (fsync|fdatasync|syncfs) $TIME ok /mnt/disk/errands\.[^/]*/dirty" 3
	has syncsnoop "$pid errands fsync $TIME EBADF descriptor -1"
	assert_between "$(awk -v d="$device" '$1 == d && $NF == "SYNC" { n += $2 } END { print n }' writeback)" 64 80 pages
	paragraphs biostacks
	has biostacks "errands, disk $device: 50 requests, $TIME in all, .* vfs_read .* disk main .*"
	has biostacks "errands, disk $device: 7 requests, $TIME in all, .* vfs_write .* disk main .*"
	assert_has biostacks ' fsync force_out '
}

test_io_uring() {
	watch uring 'uring --min 50ms'
	has uring "errands (READ|22) 11 11 4 $TIME $TIME"
	has uring "errands (TIMEOUT|11) 1 1 1 ($LONG) ($LONG)"
	has uring "errands (TIMEOUT|11) took ($LONG), and gave ETIME"
}

test_reclaim() {
	local stolen
	new_cgroups in
	echo +memory >"$CGROUPS/cgroup.subtree_control"
	echo 8M >"$G/memory.max"
	group=$G/in watch pressure reclaim
	stolen=$(awk '$1 == "pgsteal" { print int($2 / 256) }' "$G/memory.stat")
	rmdir "$G/in" "$G"
	controllers_off -memory
	((stolen >= 15)) || fail "the kernel reclaimed only $stolen MiB"
	has reclaim "$pid errands cgroup [1-9][0-9]* $TIME $TIME ($((stolen - 1))|$stolen|$((stolen + 1)))(\.[0-9])? MiB"
	has reclaim "$pid errands compaction [1-9] $TIME $TIME -"
}
