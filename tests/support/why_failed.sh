# shellcheck shell=bash
# For tests of `why --failed`. The expected functions are those that set each error in the kernel's
# source, or their callers where Debian's compiler inlines them.

enter_ext4() {
	local folder
	[[ $HOSTTYPE == x86_64 ]] || kernel_has ftrace/funcgraph_exit/retval ||
		skip "only return probes give values here"
	folder=$(mktemp -d -p /mnt/disk)
	chmod 755 "$folder"
	ln -s "$PWD"/{out,err} "$folder"
	cd "$folder" || exit
	mkdir empty full
	touch file full/inner
	cp "$TOP/tests/support/failures.sh" .
}

# began_in CALL ERROR FUNCTION: among all the failures in `out`, and for certain.
began_in() {
	assert_eq "$(jq -r --arg call "$1" --arg error "$2" '[., .others[]? |
		select((.syscall | test($call)) and .error == $error) | "\(.origin) \(.certain)"][0]' out)" \
		"$3 true" "the origin of $2 from $1"
}
