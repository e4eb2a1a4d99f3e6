# shellcheck shell=bash disable=SC2034
# For tests that attach several tools to one run of `errands`, and check what each of them printed.

# watch 'ERRAND...' 'TOOL [ARG...]'...: leaves each tool's output, with single spaces, in a file of
# its name, and sets $pid and the variables that the workload prints. With $group, it runs in that cgroup.
watch() {
	local errands=$1 spec name folder
	local -A tools
	shift
	folder=$(mktemp -d /mnt/disk/errands.XXXXXX)
	mkfifo "$folder/go"
	# shellcheck disable=SC2086
	(cd "$folder" && exec errands $errands) >facts &
	pid=$!
	trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
	eventually test -e "$folder/ready"
	[[ ! ${group:-} ]] || echo $pid >"$group/cgroup.procs"
	for spec; do
		name=${spec%% *}
		set -f
		# shellcheck disable=SC2086
		ktrace run $spec -x $pid >"$name.raw" 2>"$name.err" &
		set +f
		tools[$name]=$!
	done
	for name in "${!tools[@]}"; do eventually tracing_or_gone "${tools[$name]}"; done
	: >"$folder/go"
	wait $pid
	for name in "${!tools[@]}"; do
		wait "${tools[$name]}" || fail "$name failed: $(<"$name.err")"
		sed -E 's/ +/ /g; s/^ //' "$name.raw" >"$name"
	done
	trap - EXIT
	rm -r "$folder"
	# shellcheck disable=SC1091
	. ./facts
}

# has FILE REGEX [N]: that many whole lines match; one by default.
has() {
	[[ $(grep -cxE -- "$2" "$1") == "${3:-1}" ]] || fail "not ${3:-1} of '$2' in $1: $(head -n 60 "$1")"
}

# paragraphs FILE: puts each paragraph on one line.
paragraphs() {
	awk -v RS= '{ gsub("\n", " "); print }' "$1" >joined
	mv joined "$1"
}

TIME='[0-9.]+ [num]?s'
