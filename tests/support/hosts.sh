# shellcheck shell=bash disable=SC2016,SC2034
# Servers for the tests of many machines. They listen in a network namespace of the test's own, so
# their ports are free, and nothing else can be reached.

start_network() {
	need ip nsenter
	unshare -n true || skip 'needs network namespaces'
	unshare -n sh -c 'ip link set lo up && : >network-is-up && exec sleep 3000' &
	inside=(nsenter -t $! -n)
	eventually test -e network-is-up
}

is_listening() {
	[[ $("${inside[@]}" ss -Hltn "sport = $1") ]]
}

# Gives the hosts a, b and c, where $N is 100, 250 and 7; and `down`, `slow` and `bare`.
start_sshd() {
	need ssh /usr/sbin/sshd
	start_network
	ssh-keygen -q -t ed25519 -N '' -f host_key
	ssh-keygen -q -t ed25519 -N '' -f user_key
	echo "* $(<host_key.pub)" >known_hosts
	cat >sshd_config <<-END
		ListenAddress 127.0.0.1:2200
		HostKey $PWD/host_key
		AuthorizedKeysFile $PWD/user_key.pub
		PidFile none
		StrictModes no
		PermitUserRC no
		PrintLastLog no
		MaxStartups 200
		SetEnv HOME=$PWD
		AcceptEnv THERE N
		ForceCommand echo "\$SSH_ORIGINAL_COMMAND" >>$PWD/commands; PATH=\$THERE; eval "\$SSH_ORIGINAL_COMMAND"
	END
	cat >ssh_config <<-END
		Host a
			SetEnv N=100 "THERE=$PATH"
		Host b
			SetEnv N=250 "THERE=$PATH"
		Host down
			Port 2201
		Host slow
			ProxyCommand sleep 100
		Host bare
			SetEnv THERE=/nonexistent
		Host *
			HostName 127.0.0.1
			Port 2200
			SetEnv N=7 "THERE=$PATH"
			IdentityFile $PWD/user_key
			IdentitiesOnly yes
			IdentityAgent none
			KexAlgorithms curve25519-sha256
			UserKnownHostsFile $PWD/known_hosts
			GlobalKnownHostsFile none
	END
	"${inside[@]}" unshare -m sh -c 'mount -t tmpfs none /run && mkdir -m 755 /run/sshd &&
		exec /usr/sbin/sshd -D -f sshd_config -E sshd.log' &
	eventually is_listening 2200
	export KTRACE_SSH="${inside[*]} ssh -F $PWD/ssh_config"
	unset KTRACE_REMOTE
}

# Starts ktrace on a command that writes its own pid and its tracer's into the file `pids`.
start_waiting() {
	rm -f pids
	ktrace "$@" -- sh -c 'counted getppid 9; echo $$ $PPID >"$0"; exec sleep 100' "$PWD/pids" >out 2>err &
	ktrace_pid=$!
	eventually test -s pids
	read -r command tracer <pids
}

is_gone() {
	! grep -qsv ') Z ' "/proc/$command/stat" "/proc/$tracer/stat" &&
		! compgen -G "$TRACEFS/instances/ktrace_${tracer}_*" >/dev/null
}
