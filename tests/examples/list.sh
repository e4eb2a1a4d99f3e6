# shellcheck shell=bash disable=SC2016
# The examples of SystemTap 4.8 that only observe, and that fit today's kernels, with arguments.
# Paths are under /usr/share.

example doc/systemtap/examples/tutorial/hello-world.stp
example doc/systemtap/examples/tutorial/inode-watch.stp 254 0 12
example doc/systemtap/examples/tutorial/probe-alias.stp
example doc/systemtap/examples/tutorial/strace-open.stp
example doc/systemtap/examples/tutorial/tapset-time-user.stp -I "/usr/share/doc/systemtap/examples/tutorial/tapset"
example doc/systemtap/examples/tutorial/timer-jiffies.stp
example systemtap/examples/general/alias_suffixes.stp
example systemtap/examples/general/ansi_colors.stp
example systemtap/examples/general/ansi_colors2.stp
example systemtap/examples/general/callgraph.stp 'kernel.function("vfs_write")'
example systemtap/examples/general/eventcount.stp syscall.read 'kernel.function("vfs_write")'
example systemtap/examples/general/func_time_stats.stp 'kernel.function("vfs_write")'
example systemtap/examples/general/graphs.stp
example systemtap/examples/general/helloworld.stp
example systemtap/examples/general/key.stp
example systemtap/examples/general/measureinterval.stp 'gettimeofday_us()' 'tid()' @hist_log syscall.read syscall.read.return
example systemtap/examples/general/para-callgraph.stp 'kernel.function("vfs_write")'
example systemtap/examples/general/regex.stp
example systemtap/examples/general/sizeof.stp task_struct
example systemtap/examples/general/socket-events.stp
example systemtap/examples/general/stopwatches.stp
example systemtap/examples/general/varwatch.stp 'kernel.function("vfs_write")' '$count'
example systemtap/examples/general/watchdog.stp syscall.nanosleep syscall.nanosleep.return 60000
example systemtap/examples/interrupt/interrupts-by-dev.stp
example systemtap/examples/interrupt/scf.stp
example systemtap/examples/io/deviceseeks.stp
example systemtap/examples/io/disktop.stp
example systemtap/examples/io/enospc.stp
example systemtap/examples/io/inodewatch.stp 254 0 12
example systemtap/examples/io/inodewatch2.stp 254 0 12
example systemtap/examples/io/io_submit.stp
example systemtap/examples/io/ioblktime.stp
example systemtap/examples/io/iodevstats.stp
example systemtap/examples/io/iostats.stp
example systemtap/examples/io/iotime.stp
example systemtap/examples/io/iotop.stp
example systemtap/examples/io/mbrwatch.stp
example systemtap/examples/io/slowvfs.stp
example systemtap/examples/io/switchfile.stp
example systemtap/examples/io/traceio.stp
example systemtap/examples/io/traceio2.stp 0xfe00
example systemtap/examples/lwtools/accept2close-nd.stp
example systemtap/examples/lwtools/biolatency-nd.stp
example systemtap/examples/lwtools/bitesize-nd.stp
example systemtap/examples/lwtools/execsnoop-nd.stp
example systemtap/examples/lwtools/killsnoop-nd.stp
example systemtap/examples/lwtools/opensnoop-nd.stp
example systemtap/examples/lwtools/rwtime-nd.stp
example systemtap/examples/lwtools/syscallbypid-nd.stp
example systemtap/examples/memory/hugepage_collapse.stp
example systemtap/examples/memory/mmfilepage.stp
example systemtap/examples/memory/mmreclaim.stp
example systemtap/examples/memory/numa_faults.stp
example systemtap/examples/memory/overcommit.stp
example systemtap/examples/memory/pfaults.stp
example systemtap/examples/memory/vm.tracepoints.stp
example systemtap/examples/network/dropwatch.stp
example systemtap/examples/network/netdev.stp
example systemtap/examples/network/netfilter_summary.stp
example systemtap/examples/network/nettop.stp
example systemtap/examples/network/nfsd-recent.stp
example systemtap/examples/network/nfsd-trace.stp
example systemtap/examples/network/nfsd_unlink.stp
example systemtap/examples/network/nfsdtop.stp
example systemtap/examples/network/sk_stream_wait_memory.stp
example systemtap/examples/network/tcp_connections.stp
example systemtap/examples/network/tcp_retransmission.stp
example systemtap/examples/network/tcpdumplike.stp
example systemtap/examples/network/who_sent_it.stp
example systemtap/examples/process/auditbt.stp
example systemtap/examples/process/chng_cpu.stp chores
example systemtap/examples/process/cycle_thief.stp
example systemtap/examples/process/errsnoop.stp
example systemtap/examples/process/forktracker.stp
example systemtap/examples/process/futexes.stp
example systemtap/examples/process/ltrace.stp
example systemtap/examples/process/migrate.stp chores
example systemtap/examples/process/proc_snoop.stp
example systemtap/examples/process/procmod_watcher.stp
example systemtap/examples/process/pstree.stp
example systemtap/examples/process/sched-latency.stp
example systemtap/examples/process/schedtimes.stp
example systemtap/examples/process/sig_by_pid.stp
example systemtap/examples/process/sig_by_proc.stp
example systemtap/examples/process/sigkill.stp
example systemtap/examples/process/sigmon.stp SIGUSR1
example systemtap/examples/process/sleepingBeauties.stp
example systemtap/examples/process/sleeptime.stp
example systemtap/examples/process/spawn_seeker.stp
example systemtap/examples/process/strace.stp
example systemtap/examples/process/syscalls_by_pid.stp
example systemtap/examples/process/syscalls_by_proc.stp
example systemtap/examples/process/thread-business.stp
example systemtap/examples/process/wait4time.stp
example systemtap/examples/profiling/errno.stp
example systemtap/examples/profiling/fileline-profile.stp
example systemtap/examples/profiling/fntimes.stp 'kernel.function("vfs_write")'
example systemtap/examples/profiling/functioncallcount.stp 'vfs_w*'
example systemtap/examples/profiling/graphcall.stp "$WORKLOADS/chores" descend
example systemtap/examples/profiling/latencytap.stp
example systemtap/examples/profiling/pf2.stp
example systemtap/examples/profiling/pf3.stp
example systemtap/examples/profiling/pf4.stp
example systemtap/examples/profiling/sched_switch.stp
example systemtap/examples/profiling/thread-times.stp
example systemtap/examples/profiling/timeout.stp
example systemtap/examples/profiling/topsys.stp
example systemtap/examples/profiling/ucalls.stp syscalls
example systemtap/examples/stapgames/2048.stp
example systemtap/examples/stapgames/block.stp -I "/usr/share/systemtap/examples/stapgames/tapset"
example systemtap/examples/stapgames/eater.stp -I "/usr/share/systemtap/examples/stapgames/tapset"
example systemtap/examples/stapgames/lifegame.stp
