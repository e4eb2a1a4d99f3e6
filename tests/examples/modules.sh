# shellcheck shell=bash
# The modules that the library's aliases for NFS, Sun RPC and SCSI need, which the guest's image lacks.

# fetch_modules SERIES...: on the host, puts them where the guest can see them.
fetch_modules() {
	local series from release
	for series; do
		from=$(tests/support/guest-image "$series" scsi_debug sd_mod nfsd nfsv3 nfsv4 veth) || return
		release=$(modinfo -F vermagic "$from/veth.ko")
		mkdir -p "build/modules/${release%% *}"
		cp -u "$from"/* "build/modules/${release%% *}"
	done
}

# In the guest. It fails if they were not fetched.
load_modules() {
	local folder module
	folder=$TOP/build/modules/$(uname -r)
	[[ -f $folder/order ]] || return 1
	while read -r module; do
		[[ -d /sys/module/${module%.ko} ]] || busybox insmod "$folder/$module" 2>/dev/null || true
	done <"$folder/order"
	[[ -d /sys/module/nfsd ]]
}
