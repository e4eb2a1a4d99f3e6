# capable: Which capabilities do programs use, and which are they refused?
#
# Prints a line the first time that a program is granted each capability, and the first time that it
# is refused it. Checks that the kernel itself does not audit, since nothing fails by them, are
# left out.
#
# area: processes
# param: --show all|refused=all  which checks to print
# needs: kprobes and BTF
# example: ktrace run capable -c 'ping -c 1 localhost'

@define NOT_AUDITED %( 2 %)

global names, seen%[65536]

probe begin {
	name = tokenize("CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP "
		"LINUX_IMMUTABLE NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER "
		"SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE "
		"SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP "
		"MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF "
		"CHECKPOINT_RESTORE", " ")
	for (number = 0; name != ""; name = tokenize(" "))
		names[number++] = "CAP_" . name
	printf("%7s %-16s %6s %-8s %s\n", "PID", "COMM", "UID", "RESULT", "CAPABILITY")
}

probe kernel.function("security_capable").return {
	if ($opts & @NOT_AUDITED || (!$return && @show == "refused") ||
	    seen[pid(), execname(), $cap, !$return]++)
		next
	printf("%7d %-16s %6d %-8s %s\n", pid(), execname(), $cred->euid->val,
	       $return ? "refused" : "granted", $cap in names ? names[$cap] : sprint($cap))
}
