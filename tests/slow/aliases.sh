# shellcheck shell=bash disable=SC2016
# The library's aliases: each runs with all its variables, and gives known values for a workload.
# shellcheck source=tests/examples/modules.sh
. "$TOP/tests/examples/modules.sh"

need_modules() {
	load_modules || skip "no modules for this kernel; 'make slow' fetches them"
}

# tally 'COMMAND' 'POINT: VALUES'...: leaves in `out` a line "POINT VALUES xN" for each distinct hit.
# A point may be followed by `if (CONDITION)`, which sees its variables.
tally() {
	local command=$1 row point test script='global seen
		probe end { foreach (line+ in seen) printf("%s x%d\n", line, seen[line]) }'
	for row in "${@:2}"; do
		point=${row%%: *} test=
		[[ $point != *' if '* ]] || test="if ${point#* if }" point=${point%% if *}
		script+=$'\n'"probe $point { $test seen[sprintd(\" \", \"$point\", ${row#*: })]++ }"
	done
	run_ok ktrace run -b 2M -e "$script" -c "$command"
	assert_lacks err 'could not be read|lost'
}

# expect: each line of standard input is a regular expression for a whole line of `out`.
expect() {
	local line missing='' all
	all=$'\n'$(<out)$'\n'
	while read -r line; do
		[[ $all =~ $'\n'$line$'\n' ]] || missing+=$'\n'$line
	done
	[[ ! $missing ]] || fail "not in the output:$missing"
}

test_every_alias_runs_with_all_its_variables() {
	local points
	need_modules
	points=$(sed -n 's/^probe \([a-z][^=("]*\) =.*/\1,/p' "$TOP"/scripts/lib/*.kt | sed 's/,/?,/g' | tr '\n' ' ')
	run_ok ktrace list "$points never"
	# An alias has a line for each of its sites, and the variables that are on all of them.
	# Of kprocess.exec, only the four that it documents: the rest belong to the system call.
	awk 'NR > 1 && $1 != "never" { sites[$1]++; for (i = 2; i <= NF && $i !~ /^\$/; i++) has[$1 " " $i]++ }
		END {
			for (pair in has) {
				split(pair, part, " ")
				if (has[pair] == sites[part[1]] && pair !~ /^kprocess.exec .*[v_]/) body[part[1]] = body[part[1]] " println(" part[2] ")"
			}
			for (point in sites) printf "probe %s { if (tid() == -1) {%s } }\n", point, body[point]
		}' out >all.kt
	assert_between "$(wc -l <all.kt)" 255 1000 "the number of aliases"
	run_ok ktrace run -b 256K all.kt -c true
}

test_sockets() {
	tally 'routine sockets' \
		'socket.send: sock_fam_num2str(family), sock_type_num2str(type), protocol, size, success' \
		'socket.receive: family, type, size' 'socket.sendmsg: size' 'socket.recvmsg: size' \
		'socket.write_iter.return: size' 'socket.read_iter: size' 'socket.close: family, type' \
		'socket.create.return: family, type, protocol, requester, err, success' \
		'tcp.sendmsg.return: saddr, sport, daddr, dport, size' 'tcp.recvmsg.return: sport, size' \
		'tcp.setsockopt: optstr, optlen' 'tcp.disconnect: sport' 'udp.disconnect.return: dport, ret' \
		'udp.recvmsg.return: sport, size' 'tcp.receive if (syn && !ack): family, saddr, daddr, dport' \
		'netfilter.ip.local_out if (syn): pf, saddr, sport, ack, outdev_name' \
		'netfilter.ip.pre_routing if (protocol == ipproto_udp): indev_name, daddr, dport, length' \
		'netfilter.ip.local_in if (rst): pf, sport' 'netfilter.ip.post_routing if (psh): family, dport' \
		'netdev.transmit if (__ip_skb_proto(__get_skb_iphdr($skb)) == 17): format_ipaddr(__ip_skb_saddr(__get_skb_iphdr($skb)), @const("AF_INET"))' \
		'tcp.ipv4.receive if (__tcp_skb_syn(h = __get_skb_tcphdr($skb))): __tcp_skb_dport(h), __tcp_skb_ack(h), ip_ntop(__ip_skb_daddr(__get_skb_iphdr($skb)))' \
		'tcpmib.ActiveOpens: tcpmib_remote_port(sk)' 'tcpmib.PassiveOpens: tcpmib_local_port(sk)' \
		'tcpmib.CurrEstab: op' 'tcpmib.EstabResets: op' \
		'ipmib.InReceives if (ipmib_get_proto(skb) == 17): ipmib_remote_addr(skb, 0), ipmib_tcp_local_port(skb, 0)'
	expect <<-'END'
		socket.send INET STREAM 6 100 1 x1
		socket.send INET6 STREAM 6 200 1 x1
		socket.send INET DGRAM 17 300 1 x1
		socket.send LOCAL SEQPACKET 0 300 1 x1
		socket.receive 1 2 100 x1
		socket.receive 1 5 200 x1
		socket.receive 10 1 300 x1
		socket.sendmsg 100 x6
		socket.sendmsg 200 x6
		socket.sendmsg 300 x6
		socket.recvmsg 1000 x18
		socket.write_iter.return 100 x6
		socket.read_iter 1000 x6
		socket.close 10 1 x3
		socket.create.return 2 1 17 0 -93 0 x1
		socket.create.return 2 2 0 0 0 1 x2
		tcp.sendmsg.return 127.0.0.2 7001 127.0.0.1 7000 200 x1
		tcp.sendmsg.return ::1 7005 ::1 7004 300 x1
		tcp.recvmsg.return 7000 100 x1
		tcp.setsockopt TCP_NODELAY 4 x2
		tcp.disconnect 7001 x1
		udp.disconnect.return 7002 0 x1
		udp.recvmsg.return 7002 300 x1
		tcp.receive 2 127.0.0.2 127.0.0.1 7000 x1
		tcp.receive 10 ::1 ::1 7004 x1
		netfilter.ip.local_out ipv4 127.0.0.2 7001 0 lo x1
		netfilter.ip.local_out ipv6 ::1 7004 1 lo x1
		netfilter.ip.pre_routing lo 127.0.0.1 7002 228 x1
		netfilter.ip.local_in ipv4 7001 x1
		netfilter.ip.local_in ipv6 7005 x1
		netfilter.ip.post_routing 2 7000 x3
		netdev.transmit 127.0.0.2 x3
		tcp.ipv4.receive 7001 1 127.0.0.2 x1
		tcpmib.ActiveOpens 7000 x1
		tcpmib.PassiveOpens 7004 x1
		tcpmib.CurrEstab 1 x4
		tcpmib.CurrEstab -1 x4
		tcpmib.EstabResets 1 x4
		ipmib.InReceives 2130706434 7002 x3
	END
}

test_signals_and_terminals() {
	tally 'routine signals terminal' \
		'signal.send: sig_name, pid_name, si_code' 'signal.checkperm: sig_name, si_code' \
		'signal.checkperm.return: retstr' 'signal.handle: sig_name, sa_flags_str(get_sa_flags(ka_addr) & 1 << 28)' \
		'signal.handle.return: retstr' 'signal.check_ignored.return: $sig, retstr' \
		'signal.do_action: sig_name, sa_mask & 2' 'signal.procmask if (!how): sigset_mask_str(sigset)' \
		'signal.syskill: sig_name, pid_name' 'signal.sys_tgkill: sig, tgid == sig_pid' 'signal.sys_tkill: sig_name' \
		'signal.send_sig_queue: sig_name, pid_name' 'signal.pending: sigset_size' \
		'signal.wakeup if (resume): pid_name, state_mask' 'scheduler.process_wait: pid' \
		'scheduler.signal_send if (signal_number == 9): task_ns_pid($task) == task_pid($task), __file_filename(task_exe_file($task))' \
		'tty.open: file_name' 'tty.write: driver_name, nr, buffer' 'tty.read: name, nr' \
		'tty.receive if (count == 3 && driver_name == "pty_slave"): cp' 'tty.resize: name, old_row, new_row, new_col' \
		'tty.ioctl if (cmd == 0x5414): name' 'tty.init: driver_name' 'tty.release: file_name'
	expect <<-'END'
		signal.send SIGUSR1 routine SI_USER x3
		signal.send SIGUSR1 routine SI_TKILL x1
		signal.send SIGCHLD routine CLD_KILLED x1
		signal.checkperm SIGUSR1 SI_USER x3
		signal.checkperm.return 0 x6
		signal.handle SIGUSR1 SA_RESTART x4
		signal.handle.return 0 x4
		signal.check_ignored.return 28 1 x1
		signal.check_ignored.return 10 0 x4
		signal.do_action SIGUSR1 2 x1
		signal.procmask SIGALRM x1
		signal.syskill SIGUSR1 routine x3
		signal.sys_tgkill 10 1 x1
		signal.sys_tkill SIGWINCH x1
		signal.send_sig_queue SIGALRM routine x1
		signal.pending 8 x1
		signal.wakeup routine TASK_INTERRUPTIBLE\|(TASK_TRACED\|)?TASK_WAKEKILL x1
		scheduler.process_wait 0 x1
		scheduler.signal_send 1 routine x1
		tty.open 0 x1
		tty.write pty_slave 3 out x1
		tty.write pty_slave 6 longer x1
		tty.read pts0 50 x1
		tty.receive in\\n x1
		tty.resize pts0 0 24 80 x1
		tty.ioctl ptmx x1
		tty.init pty_slave x1
		tty.release ptmx x1
	END
}

test_files_and_the_page_cache() {
	local folder inode
	folder=$(mktemp -d -p /mnt/disk)
	mkdir -p "$folder"/a/b/c/d/e/f
	: >"$folder/data" && : >"$folder/a/b/c/d/e/f/deep"
	inode=$(stat -c %i "$folder/data")
	run_ok ktrace run -e "global added, removed, done, queued
		probe vfs.add_to_page_cache.return { if (ino == $inode) added[devname] += size }
		probe vfs.remove_from_page_cache { if (ino == $inode) removed[devname] += size }
		probe ioblock.request { if (ino == $inode) queued[devname, bdevname(bdev)] += size }
		probe ioblock.end { if (ino == $inode) done += bytes_done }
		probe vfs.open { if (filename =~ \"^d(ata|eep)\$\") println(pathname, \" \",
			reverse_path_walk(file->f_path->dentry), \" \", inode_name(file->f_inode)) }" \
		-c "sh -c 'dd if=/dev/zero of=$folder/data bs=4096 count=10 conv=fsync status=none
			: <$folder/a/b/c/d/e/f/deep; rm $folder/data'"
	expect <<-END
		$folder/data ${folder##*/}/data data
		.../b/c/d/e/f/deep .../b/c/d/e/f/deep deep
		added\["vda"\]=10
		removed\["vda"\]=10
		queued\["vda","vda"\]=40960
		done=40960
	END
}

test_the_scheduler_memory_and_interrupts() {
	tally "env -C $(mktemp -d -p /mnt/disk) chores children files" 'scheduler.process_wait: execname()' \
		'scheduler.cpu_on if (execname() == "chores"): task_execname(task_prev) != ""' 'kprocess.release: pid == released_tid' \
		'vm.write_shared if (execname() == "chores"): address > 0' 'vm.brk: length % mem_page_size()' \
		'vm.kmem_cache_alloc if (gfp_flags == 0xcc0 || gfp_flags == 0xdc0): gfp_flag_name' \
		'irq_handler.exit if (irq_name =~ "virtio"): symname(handler), ret' \
		'kprocess.exec_complete if (execname() == "true"): pstrace(task_current())'
	expect <<-'END'
		scheduler.process_wait chores x3
		scheduler.cpu_on 1 x[0-9]+
		kprocess.release 1 x3
		vm.write_shared 1 x[0-9]+
		vm.brk 0 x[0-9]+
		vm.kmem_cache_alloc GFP_KERNEL x[0-9]+
		vm.kmem_cache_alloc GFP_KERNEL\|__GFP_ZERO x[0-9]+
		irq_handler.exit vring_interrupt 1 x[0-9]+
		kprocess.exec_complete true\([0-9]+\) chores\([0-9]+\) .* x1
	END
}

# Redis counts the bytes that it reads, up to the INFO that asks.
test_redis_agrees_on_its_bytes_and_connections() {
	local read connections
	need redis-server redis-benchmark
	cat >work <<-'END'
		redis-server --port 7100 --save '' >/dev/null &
		until redis-cli -p 7100 ping >/dev/null 2>&1; do sleep 0.1; done
		redis-benchmark -p 7100 -t set -n 200 -c 3 -d 100 >/dev/null
		redis-cli -p 7100 info stats >stats
		kill $!; wait
	END
	run_ok ktrace run -e 'global bytes, opens
		probe socket.receive { if (success && execname() == "redis-server") bytes += size }
		probe tcpmib.PassiveOpens { if (tcpmib_local_port(sk) == 7100) opens++ }' -c 'sh work'
	read=$(sed -n 's/^total_net_input_bytes:\([0-9]*\).*/\1/p' stats)
	connections=$(sed -n 's/^total_connections_received:\([0-9]*\).*/\1/p' stats)
	assert_between "$read" 20000 40000
	expect <<-END
		bytes=$read
		opens=$connections
	END
}

test_scsi_and_network_devices() {
	need_modules
	eventually test -b /dev/sda
	echo 64 >/sys/block/sda/queue/max_sectors_kb
	cat >work <<-'END'
		dd if=/dev/sda of=/dev/null bs=8192 count=5 iflag=direct status=none
		dd if=/dev/zero of=/dev/sda bs=160K count=1 oflag=direct status=none
		cd /sys/block/sda/device; echo offline >state; echo running >state; echo 1 >rescan
		ip link add left type veth peer name right
		printf 'link set left %s\n' up 'promisc on' down | ip -batch -
		ip link del left
	END
	tally 'sh -e work' 'scsi.ioentry: disk_major, disk_minor, device_state_str' \
		'scsi.iodispatching: data_direction_str, request_bufflen' 'scsi.iodone: data_direction_str' \
		'scsi.iocompleted: data_direction_str, goodbytes' \
		'scsi.set_state: old_state_str, state_str' 'scsi.ioexecute: data_direction_str, timeout' \
		'ioblock.end if (devname == "sda"): bio_rw_str(rw), bytes_done' \
		'ioscheduler.elv_next_request if (disk_major == 8): bio_rw_str(rq_flags), $bytes' \
		'ioscheduler.elv_completed_request if (disk_major == 8): elevator_name' \
		'netdev.open: dev_name' 'netdev.close: dev_name' 'netdev.change_rx_flag: dev_name, flags'
	expect <<-'END'
		scsi.ioentry 8 0 RUNNING x[0-9]+
		scsi.iodispatching FROM_DEVICE 8192 x5
		scsi.iodispatching TO_DEVICE 65536 x2
		scsi.iodone TO_DEVICE x3
		scsi.iocompleted TO_DEVICE 32768 x1
		scsi.set_state RUNNING OFFLINE x1
		scsi.ioexecute FROM_DEVICE 30 x[0-9]+
		ioblock.end R 8192 x5
		ioblock.end W 65536 x2
		ioblock.end W 32768 x1
		ioscheduler.elv_next_request W 65536 x2
		netdev.open left x1
		netdev.close left x1
		netdev.change_rx_flag left 256 x1
	END
}

# The kernel's server, with its caches filled here in place of rpc.mountd.
serve_nfs() {
	local rpc=/proc/net/rpc until=$((EPOCHSECONDS + 9999))
	mkdir -p /mnt/nfs
	mount -t nfsd nfsd /proc/fs/nfsd
	trap 'umount /mnt/nfs; echo 0 >/proc/fs/nfsd/threads; umount /proc/fs/nfsd' EXIT
	echo '-3 +4' >/proc/fs/nfsd/versions
	echo 10 >/proc/fs/nfsd/nfsv4gracetime
	echo 'tcp 2049' >/proc/fs/nfsd/portlist
	echo 2 >/proc/fs/nfsd/threads
	echo "nfsd 127.0.0.1 $until here" >$rpc/auth.unix.ip/channel
	echo "here /mnt/disk $until $((0x2402)) 65534 65534 0" >$rpc/nfsd.export/channel
	printf '%s\n' "here 1 \\x00000000 $until /mnt/disk" >$rpc/nfsd.fh/channel
}

test_nfs_over_loopback() {
	need_modules
	serve_nfs
	cat >work <<-'END'
		busybox mount -t nfs4 -o vers=4.1,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /mnt/nfs
		cd /mnt/nfs; mkdir folder; cd folder
		dd if=/dev/zero of=one bs=3000 count=2 conv=fsync status=none
		dd if=one of=/dev/null bs=4096 count=1 iflag=direct status=none
		mv one other; rm other
	END
	tally 'sh -e work' 'nfs.fop.write: parent_name, file_name, pos, count, attrtimeo > 0' 'nfs.fop.read: i_size, count' \
		'nfs.aop.write_begin: page_index, offset, to' \
		'nfs.proc.write: ip_ntop(server_ip), version, prot, offset, size' 'nfs.proc.read_done: status, count' \
		'nfs.proc.rename: old_name, new_name' 'nfs.proc.remove: filename' \
		'nfsd.proc.write: client_ip =~ "^127.0.0.1:", version, uid, size' 'nfsd.proc.read: offset, size' \
		'nfsd.proc.rename: filename, tname, nfsd_handle_str(fh) == nfsd_handle_str(tfh), d_name(fh->fh_dentry)' 'nfsd.create: filename' 'nfsd.unlink: filename' \
		'nfsd.dispatch: prog, proc' 'sunrpc.clnt.create_client: servername, progname, prog, vers, port' \
		'sunrpc.clnt.call_sync: procname' 'sunrpc.clnt.call_async: procname' 'sunrpc.sched.execute: prog, prot' \
		'sunrpc.svc.process: sv_name, ip_ntop(peer_ip), rq_prog, rq_proc'
	expect <<-'END'
		nfs.fop.write folder one 3000 3000 1 x1
		nfs.fop.read 6000 4096 x1
		nfs.aop.write_begin 1 0 1904 x1
		nfs.proc.write 127.0.0.1 4 6 0 6000 x1
		nfs.proc.read_done 4096 4096 x1
		nfs.proc.rename one other x1
		nfs.proc.remove other x1
		nfsd.proc.write 1 4 0 6000 x1
		nfsd.proc.read 0 4096 x1
		nfsd.proc.rename one other 1 folder x1
		nfsd.create folder x1
		nfsd.unlink other x1
		nfsd.dispatch 100003 0 x1
		sunrpc.clnt.create_client 127.0.0.1 nfs 100003 4 2049 x[0-9]+
		sunrpc.clnt.call_sync REMOVE x1
		sunrpc.clnt.call_async WRITE x1
		sunrpc.sched.execute 100003 6 x[0-9]+
		sunrpc.svc.process nfsd 127.0.0.1 100003 0 x1
	END
}
