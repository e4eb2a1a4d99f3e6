# shellcheck shell=bash
# Drives a full-screen program through a tmux server of its own, whose socket is in the current folder.

term() {
	tmux -u -S "$PWD/tmux.socket" -f /dev/null "$@"
}

# term_start COMMAND: at 80x24. Afterwards the terminal says how it ended, and whether it was restored.
term_start() {
	# shellcheck disable=SC2016
	term new-session -d -x 80 -y 24 -e LANG=C.UTF-8 -e "PATH=$PATH" bash -c '
		before=$(stty -g); echo BEFORE; eval "$1"; echo "status $?"
		[[ $(stty -g) != "$before" ]] || echo restored; read -rt 60' bash "$1"
}

term_stop() {
	term kill-server 2>/dev/null || true
}

keys() {
	term send-keys "$@"
}

# screen_shows REGEX...: waits until a line matches each. The screen is left in the file `screen`.
screen_shows() {
	local deadline=$((SECONDS + 60)) pattern
	for pattern; do
		until term capture-pane -p >screen && grep -qE -- "$pattern" screen; do
			((SECONDS < deadline)) || { echo "never on the screen: $pattern"; cat screen; return 1; }
			sleep "${TERM_POLL:-0.03}"
		done
	done
}

screen_lacks() {
	! grep -E -- "$1" screen
}
