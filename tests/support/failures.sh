#!/bin/bash
# failures.sh GROUP...: has Debian's programs fail in known ways, in a scratch folder on ext4.
# The graph takes long to start in a guest, so one run gets many failures.
nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

files() {
	rmdir full
	ln file /tmp/elsewhere
	ln file full/inner
}

mounts() {
	mount -t ext4 /dev/null empty
	mount -t tmpfs none file
	umount /mnt/disk
}

permissions() {
	nobody chmod 777 file
	nobody mkdir full/new
}

sockets() {
	ip address add 127.0.0.1/8 dev lo
	nobody python3 -IS -c 'from _socket import *
socket().connect_ex(("127.0.0.1", 1))
socket(AF_UNIX).connect_ex("/dev/null")
socket().bind(("127.0.0.1", 80))'
}

bogus_size() {
	mount -t tmpfs -o size=bogus none empty
}

for group; do "$group"; done
