# Registers and statuses

# Prints the general registers, in a function probe.
function print_regs()
{
%( arch == "x86_64" %?
	printf("RIP: %016x RSP: %016x EFLAGS: %016x\n",
	       register("rip"), register("rsp"), register("flags"))
	printf("RAX: %016x RBX: %016x RCX: %016x\n",
	       register("rax"), register("rbx"), register("rcx"))
	printf("RDX: %016x RSI: %016x RDI: %016x\n",
	       register("rdx"), register("rsi"), register("rdi"))
	printf("RBP: %016x  R8: %016x  R9: %016x\n",
	       register("rbp"), register("r8"), register("r9"))
	printf("R10: %016x R11: %016x R12: %016x\n",
	       register("r10"), register("r11"), register("r12"))
	printf("R13: %016x R14: %016x R15: %016x\n",
	       register("r13"), register("r14"), register("r15"))
%:
	printf(" PC: %016x  LR: %016x  SP: %016x\n",
	       register("pc"), register("lr"), register("sp"))
	printf(" X0: %016x  X1: %016x  X2: %016x\n",
	       register("x0"), register("x1"), register("x2"))
	printf(" X3: %016x  X4: %016x  X5: %016x\n",
	       register("x3"), register("x4"), register("x5"))
	printf(" X6: %016x  X7: %016x  X8: %016x\n",
	       register("x6"), register("x7"), register("x8"))
	printf(" X9: %016x X10: %016x X11: %016x\n",
	       register("x9"), register("x10"), register("x11"))
	printf("X12: %016x X13: %016x X14: %016x\n",
	       register("x12"), register("x13"), register("x14"))
	printf("X15: %016x X16: %016x X17: %016x\n",
	       register("x15"), register("x16"), register("x17"))
	printf("X18: %016x X19: %016x X20: %016x\n",
	       register("x18"), register("x19"), register("x20"))
	printf("X21: %016x X22: %016x X23: %016x\n",
	       register("x21"), register("x22"), register("x23"))
	printf("X24: %016x X25: %016x X26: %016x\n",
	       register("x24"), register("x25"), register("x26"))
	printf("X27: %016x X28: %016x X29: %016x\n",
	       register("x27"), register("x28"), register("x29"))
%)
}

function __wait_status_str:string(status:long)
{
	if (status == 0xffff) return "WCONTINUED"
	if ((status & 0x7f) == 0) return sprintf("WEXITSTATUS=%d", status >> 8 & 0xff)
	if ((status & 0x7f) == 0x7f) return "WSTOPSIG=" . signal_str(status >> 8 & 0xff)
	return status & 0x80 ? "WCOREDUMP" : "WTERMSIG=" . signal_str(status & 0x7f)
}
