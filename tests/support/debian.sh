# shellcheck shell=bash
# Fetches Debian's packages without installing them, from the mirror that this machine uses.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ktrace-test
apt=()

# use_suite DIR SUITE ARCHITECTURE: sets $apt to options that point apt at that suite, with its
# state in DIR and nothing installed.
use_suite() {
	local mirror
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ $mirror ]] || { echo "apt knows no Debian mirror; run 'apt-get update'" >&2; return 1; }
	mkdir -p "$1"/{lists,archives}/partial "$1/none"
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$1/sources.list"
	apt=(-o "Dir::State=$1" -o "Dir::Cache=$1" -o Dir::State::status=/dev/null -o APT::Sandbox::User=root
		-o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/none"
		-o "APT::Architecture=$3" -o "APT::Architectures=$3")
	apt-get "${apt[@]}" update -qq --error-on=any
}

# unpack ROOT DEB...: with /bin, /sbin and /lib merged into /usr.
unpack() {
	local root=$1 dir deb
	shift
	for dir in bin sbin lib lib64; do
		mkdir -p "$root/usr/$dir"
		ln -sfn "usr/$dir" "$root/$dir"
	done
	for deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$root" --keep-directory-symlink || return
	done
}

# cached NAME KEY COMMAND...: prints the path of a folder that `COMMAND... FOLDER SCRATCH` has
# filled. The command runs once for each KEY.
cached() {
	local dir
	dir=$CACHE/$1-$(cksum <<<"$2" | cut -d' ' -f1)
	shift 2
	mkdir -p "$CACHE"
	(
		set -e
		flock 9
		[[ ! -d $dir ]] || exit 0
		rm -rf "$dir.part"
		mkdir -p "$dir.part"/{new,scratch}
		"$@" "$dir.part/new" "$dir.part/scratch" >&2
		mv "$dir.part/new" "$dir"
		rm -rf "$dir.part"
	) 9>"$dir.lock"
	echo "$dir"
}
