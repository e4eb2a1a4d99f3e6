/* The names in SystemTap's manual that ktrace cannot serve, and why. */
#include "script/check/unserved.h"

#include <stdio.h>
#include <string.h>

#include "base/words.h"

#define POINT KT_UNSERVED_POINT
#define VARIABLE KT_UNSERVED_VARIABLE
#define FUNCTION KT_UNSERVED_FUNCTION

#define GONE "the kernel no longer has it"
#define NOT_PASSED "the kernel does not pass it to any place that can be probed"

const struct kt_unserved kt_unserved_names[] = {
	{ POINT, "procfs*", "files in /proc need a kernel module; try --format prometheus" },
	{ POINT, "json_data", "files in /proc need a kernel module; try --format json" },
	{ POINT, "python*",
	  "there is no helper module inside the interpreter; probe its marks instead" },
	{ POINT, "java*", "there is no agent inside the JVM; probe its marks instead" },
	{ POINT, "process*.insn*", "tracefs cannot single-step" },
	{ POINT, "kernel.mark*", "the kernel no longer has markers; use kernel.trace" },
	{ POINT, "stap.* stapio.* staprun.*", "it is a mark in SystemTap's own programs" },
	{ POINT, "netfilter.hook* netfilter.pf* netfilter.arp.* netfilter.bridge.*",
	  "netfilter hooks need a kernel module; only those of netfilter.ip have a stand-in" },
	{ POINT, "socket.aio_read* socket.readv* nfs.fop.aio_read vfs.do_sync_read*",
	  GONE "; use the read or read_iter of the same family" },
	{ POINT, "socket.aio_write* socket.writev* nfs.fop.aio_write vfs.do_sync_write*",
	  GONE "; use the write or write_iter of the same family" },
	{ POINT, "nfs.fop.sendfile nfs.aop.set_page_dirty", "NFS no longer has this operation" },
	{ POINT, "ioscheduler_trace.elv_abort_request",
	  GONE "; a request that fails reaches elv_completed_request" },
	{ POINT, "workqueue.create workqueue.destroy",
	  "a workqueue no longer has a thread of its own" },
	{ POINT, "signal.send.return",
	  "signal.send is a tracepoint; use its $result, which is 0 if the signal was queued" },
	{ POINT, "vfs.remove_from_page_cache.return",
	  "pages leave at a tracepoint, which has no return" },
	{ POINT, "vm.write_shared_copy", "the copy is inlined; use vm.write_shared" },
	{ POINT, "nfsd.close", "the server keeps files open in a cache, and no client closes one" },
	{ POINT,
	  "linuxmib.* tcpmib.InSegs tcpmib.OutSegs tcpmib.OutRsts ipmib.InAddrErrors ipmib.InNoRoutes ipmib.InDiscards ipmib.ReasmTimeout",
	  "the kernel counts it in the middle of other functions; try tcp.receive, netfilter.ip or kernel.trace(\"kfree_skb\")" },

	{ VARIABLE, "ioblock*:hw_segments ioblock*:phys_segments",
	  "a bio no longer counts its segments; vcnt is the number of its vectors" },
	{ VARIABLE, "netfilter.*:data_hex netfilter.*:data_str",
	  "a probe cannot copy a packet of any length" },
	{ VARIABLE, "softirq.*:h softirq.*:vec softirq.*:action", NOT_PASSED "; use vec_nr" },
	{ VARIABLE, "workqueue.*:wq_thread", "a workqueue no longer has a thread of its own" },
	{ VARIABLE, "signal.sys*:task",
	  "the call has not found the task yet; use sig_pid, or signal.send" },
	{ VARIABLE,
	  "signal.send:send2queue signal.handle:regs signal.handle:oldset_addr signal.handle:sig_mode",
	  NOT_PASSED },
	{ VARIABLE, "tty.read:buffer", "it holds nothing until the read is over; use tty.receive" },
	{ VARIABLE, "nfs.fop.mmap:buf nfs.aop.write_begin:__page", "it does not exist yet" },
	{ VARIABLE, "nfsd.*:vec nfsd.*:vlen nfsd.read:file nfsd.write:file nfsd.commit:flag",
	  "the server no longer takes it as an argument" },
	{ VARIABLE, "nfsd.createv3:truncp", "the server no longer takes it as an argument" },
	{ VARIABLE, "nfs*:argstr nfs*:retstr sunrpc.*:argstr sunrpc.*:retstr",
	  "the manual gives it no form; use $$parms or $$return" },
	{ VARIABLE, "sunrpc.clnt.*:dead sunrpc.clnt.shutdown_client:clones", GONE },
	{ VARIABLE, "sunrpc.clnt.shutdown_client:om_*",
	  "it is a sum over a list of any length; see /proc/self/mountstats" },

	{ FUNCTION,
	  "set_kernel_* set_user_* set_*_arg set_returnval mdelay udelay raise panic printk ftrace dump_stack",
	  "needs guru mode, which ktrace does not have: it only observes" },
	{ FUNCTION,
	  "current_exe_file env_var pgrp sid ns_* proc_mem_* task_utime task_stime task_start_time task_time_string* stack_size stack_used stack_unused",
	  "reads a task that the probe was not given, and a probe reaches only its own arguments" },
	{ FUNCTION, "get_loadavg_index sprint_loadavg",
	  "reads the kernel's own tables, and a probe reaches only its own arguments" },
	{ FUNCTION,
	  "inode_path task_backtrace task_fd_lookup task_open_file_handles task_ns_*[ug]id",
	  "needs a loop in the kernel, and a probe follows only fixed chains of pointers" },
	{ FUNCTION, "*_utf16 *_utf32", "reads past a NUL, where a probe's strings end" },
	{ FUNCTION, "kernel_or_user_string_quoted",
	  "picks an address space too late for a probe; use kernel_string_quoted() or user_string_quoted()" },
	{ FUNCTION, "json_*", "needs a file in /proc; try --format json" },
	{ FUNCTION, "module_size", "describes a kernel module, and ktrace loads none" },
	{ FUNCTION, "pnlabel", "needs the name of a label; pp() has the whole point" },
	{ FUNCTION, "probe_type", "names SystemTap's own handlers; pp() tells probes apart" },
	{ FUNCTION, "target_set_report",
	  "lists tasks that ktrace does not keep; use kprocess.create and target_set_pid()" },
	{ 0 },
};

const char *kt_why_unserved(enum kt_unserved_kind kind, const char *name)
{
	for (const struct kt_unserved *row = kt_unserved_names; row->names; row++) {
		for (const char *at = row->names; row->kind == kind && *at; at += *at == ' ') {
			int len = (int)strcspn(at, " ");
			char glob[64];

			snprintf(glob, sizeof(glob), "%.*s", len, at);
			if (kt_matches_glob(name, glob))
				return row->why;
			at += len;
		}
	}
	return NULL;
}
