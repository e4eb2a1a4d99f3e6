# shellcheck shell=bash
# quick run: 6.1
# A few of the library's aliases; tests/slow/aliases.sh has the rest.

test_sockets_and_signals() {
	run_ok ktrace run -e 'global sent, received, codes
		probe socket.send { sent += size }
		probe tcp.recvmsg.return { received[sport] += size }
		probe signal.send { if (sig_name == "SIGUSR1") codes[si_code]++ }' -c 'routine sockets signals'
	assert_eq "$(sort out | tr '\n' ' ')" \
		'codes["SI_TKILL"]=1 codes["SI_USER"]=3 received[7000]=600 received[7004]=600 sent=3600 '
}
