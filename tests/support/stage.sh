# shellcheck shell=bash
# Sourced in the guest, at the top of the tree: puts ktrace and the workloads on PATH.
# They are copied, since the shared folder is slow and is read again on every exec.
export TOP=$PWD FIXTURES=$PWD/tests/fixtures WORKLOADS=/tmp/bin
export PATH=$WORKLOADS:$PATH
built=${BUILD:-build}
[[ ! -d $built/$HOSTTYPE ]] || built+=/$HOSTTYPE # a cross build
mkdir -p "$WORKLOADS"
cp -aux --remove-destination "$built"/ktrace "$WORKLOADS"
if [[ -d $built/workloads ]]; then
	cp -aux --remove-destination "$built"/workloads/. "$WORKLOADS"
fi
