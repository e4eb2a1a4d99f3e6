# Signals

# "SI_USER", "SI_KERNEL", "CLD_EXITED" and so on, from the si_code of that signal; else the number.
function si_code_str:string(sig:long, code:long)
{
	if (code <= 0 || code == 128)
		return __name_of("-6=SI_TKILL SI_SIGIO SI_ASYNCIO SI_MESGQ SI_TIMER SI_QUEUE SI_USER "
				 "128=SI_KERNEL", code, sprint(code))
	if (sig == 11)
		return __name_of("1=SEGV_MAPERR SEGV_ACCERR SEGV_BNDERR SEGV_PKUERR", code, sprint(code))
	if (sig == 17)
		return __name_of("1=CLD_EXITED CLD_KILLED CLD_DUMPED CLD_TRAPPED CLD_STOPPED "
				 "CLD_CONTINUED", code, sprint(code))
	return sprint(code)
}

# The handler of a struct k_sigaction.
function get_sa_handler:long(act:long) { return @cast(act, "k_sigaction")->sa->sa_handler }

# Its flags.
function get_sa_flags:long(act:long) { return @cast(act, "k_sigaction")->sa->sa_flags }

# "SIG_DFL", "SIG_IGN", "SIG_ERR", or the address.
function sa_handler_str:string(handler:long)
{
	return __name_of("-1=SIG_ERR SIG_DFL SIG_IGN", handler, sprintf("%p", handler))
}

# As in "SA_SIGINFO|SA_RESTART".
function sa_flags_str:string(flags:long)
{
	return __bit_names("NOCLDSTOP NOCLDWAIT SIGINFO 26=RESTORER ONSTACK RESTART 30=NODEFER RESETHAND",
			   flags, "SA_")
}

# As in "SIGHUP|SIGINT"; "" for no signal.
function sigset_mask_str:string(mask:long)
{
	for (i = 0; i < 64; i++)
		if (mask >> i & 1)
			text .= (text == "" ? "" : "|") . signal_str(i + 1)
	return text
}

# Whether a task blocks that signal.
function is_sig_blocked:long(task:long, sig:long)
{
	return @cast(task, "task_struct")->blocked->sig[0] >> (sig - 1) & 1
}

function _signal_name:string(sig:long) { return signal_str(sig) }

@define _signal(number) %(
	sig = @number
	sig_name = signal_str(sig)
%)

@define _receiver(pointer) %(
	task = @pointer
	sig_pid = task_pid(task)
	pid_name = task_execname(task)
%)

@define _receiver_by_id(id) %(
	sig_pid = @id
	pid_name = pid2execname(sig_pid)
%)

# The current task sends a signal: sig, sig_name; the receiver's task, sig_pid and pid_name; shared,
# sinfo, and si_code, which is si_code_str() of sig_code.
probe signal.send = kernel.trace("signal:signal_generate") {
	name = "signal_generate"
	@_signal($sig)
	@_receiver($task)
	shared = $group
	sinfo = $info
	sig_code = $code
	si_code = si_code_str(sig, sig_code)
}

# The current task is about to run its handler for one: sig, sig_name, sig_code, sinfo, ka_addr.
probe signal.handle = kernel.trace("signal:signal_deliver") {
	if ($sa_handler == 0 || $sa_handler == 1) next
	name = "handle"
	@_signal($sig)
	sig_code = $code
	sinfo = $info
	ka_addr = $ka
}

# The handler's frame is set up: retstr, which is "0" unless that failed.
probe signal.handle.return = kernel.function("signal_setup_done") {
	name = "handle"
	retstr = sprint($failed)
}

# The right to send one is checked, with the variables of signal.send but shared. This and the rest
# have a .return with retstr, but for flush and wakeup.
probe signal.checkperm = kernel.function("check_kill_permission") {
	name = "checkperm"
	@_signal($sig)
	@_receiver($t)
	sinfo = $info
	# In place of an address, 0 stands for a user's signal and 1 for the kernel's.
	sig_code = $info == 0 ? 0 : $info == 1 ? 128 : $info->si_code
	si_code = si_code_str(sig, sig_code)
}

probe signal.checkperm.return = kernel.function("check_kill_permission").return {
	name = "checkperm"
	retstr = sprint($return)
}

# The kernel asks whether the receiver ignores it: sig, sig_name, task, sig_pid, pid_name.
probe signal.check_ignored = kernel.function("prepare_signal") {
	name = "check_ignored"
	@_signal($sig)
	@_receiver($p)
}

probe signal.check_ignored.return = kernel.function("prepare_signal").return {
	name = "check_ignored"
	retstr = sprint(!$return)
}

# A task is woken for one: task, sig_pid, pid_name, resume, state_mask.
probe signal.wakeup = kernel.function("wake_up_state") {
	# The signal code's own function is inlined. Others call this one too, but not for a signal.
	if (($state & 3) != 1 || !($p->pending->signal->sig[0] | $p->signal->shared_pending->signal->sig[0]))
		next
	name = "wakeup"
	@_receiver($p)
	resume = $state != 1
	state_mask = __bit_names("INTERRUPTIBLE 2=STOPPED TRACED 8=WAKEKILL", $state, "TASK_")
}

# A task's pending signals are thrown away: task, sig_pid, pid_name.
probe signal.flush = kernel.function("flush_signals") {
	name = "flush"
	@_receiver($t)
}

# A handler for sig could not be run, so SIGSEGV is forced: sig, sig_name, sig_pid, pid_name.
probe signal.force_segv = kernel.function("force_sigsegv") {
	name = "force_segv"
	@_signal($sig)
	sig_pid = pid()
	pid_name = execname()
}

probe signal.force_segv.return = kernel.function("force_sigsegv").return {
	name = "force_segv"
	retstr = sprint(0)
}

probe __timer_signal = kernel.function("posixtimer_send_sigqueue")!, kernel.function("send_sigqueue") {
	ignore_target()
	name = "send_sig_queue"
}

# A POSIX timer sends its signal, in any task: sig, sig_name, sig_pid, pid_name, sigqueue_addr.
probe signal.send_sig_queue = __timer_signal {
	@_signal(@choose_defined($q->info->si_signo, $tmr->sigq->info->si_signo))
	@_receiver_by_id(@choose_defined($pid->numbers[0]->nr, $tmr->it_pid->numbers[0]->nr))
	sigqueue_addr = @choose_defined($q, &$tmr->sigq)
}

probe signal.send_sig_queue.return = __timer_signal.return { retstr = sprint(@choose_defined($return, 0)) }

# An action is read or set: sig, sig_name, sigact_addr, oldsigact_addr; sa_handler and sa_mask, which
# are 0 if it is only read.
probe signal.do_action = kernel.function("do_sigaction") {
	name = "do_action"
	@_signal($sig)
	sigact_addr = $act
	oldsigact_addr = $oact
	sa_handler = $act ? $act->sa->sa_handler : 0
	sa_mask = $act ? $act->sa->sa_mask->sig[0] : 0
}

probe signal.do_action.return = kernel.function("do_sigaction").return {
	name = "do_action"
	retstr = sprint($return)
}

# The blocked signals are changed: how, sigset, sigset_addr, oldsigset_addr.
probe signal.procmask = kernel.function("sigprocmask") {
	name = "sigprocmask"
	how = $how
	sigset = $set->sig[0]
	sigset_addr = $set
	oldsigset_addr = $oldset
}

probe signal.procmask.return = kernel.function("sigprocmask").return {
	name = "sigprocmask"
	retstr = sprint($return)
}

# A task asks which are pending: sigset_add, sigset_size.
probe signal.pending = syscall.rt_sigpending {
	sigset_add = $arg1
	sigset_size = $arg2
}

probe signal.pending.return = syscall.rt_sigpending.return { }

# A kill(): sig, sig_name, sig_pid as it was given, and pid_name, which is "" if the trace does not say.
probe signal.syskill = syscall.kill {
	@_receiver_by_id(int_arg(1))
	@_signal(int_arg(2))
}

probe signal.syskill.return = syscall.kill.return { }

# A tkill(), with the same variables.
probe signal.sys_tkill = syscall.tkill {
	@_receiver_by_id(int_arg(1))
	@_signal(int_arg(2))
}

probe signal.sys_tkill.return, signal.systkill.return = syscall.tkill.return { }

# A tgkill(), with those and tgid.
probe signal.sys_tgkill = syscall.tgkill {
	tgid = int_arg(1)
	@_receiver_by_id(int_arg(2))
	@_signal(int_arg(3))
}

probe signal.sys_tgkill.return = syscall.tgkill.return { }
