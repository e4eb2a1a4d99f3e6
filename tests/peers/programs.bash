# shellcheck shell=bash
# Debian's programs, each with a bounded job. `program_NAME WATCHER...` runs the job in the current
# folder, as the command that ends WATCHER's line. A server's clients are not watched.
# With $alone set, the job is small and stays in one process, since heaptrack follows no other.
# Then it is the watcher that must become $user, if that is set.

as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
postgres_bin=/usr/lib/postgresql/15/bin

# size FULL SMALL
size() {
	if [[ ${alone:-} ]]; then echo "$2"; else echo "$1"; fi
}

# serve PID_FILE SIGNAL READY LOAD COMMAND...: runs the function LOAD once READY succeeds.
# The server is stopped whatever happens to its clients.
serve() {
	local pid_file=$1 signal=$2 ready=$3 load=$4 watcher loaded=0 pid
	shift 4
	rm -f "$pid_file"
	"$@" &
	watcher=$!
	(eventually is_up "$watcher" "$pid_file" "$ready" && "$load") >load.log 2>&1 || loaded=$?
	if read -r pid <"$pid_file"; then kill -"$signal" "$pid"; else kill "$watcher"; fi
	wait "$watcher" || return
	((loaded == 0)) || { cat load.log >&2; return 1; }
}

is_up() {
	[[ -d /proc/$1 ]] || fail "the server has ended"
	[[ -s $2 ]] && "$3"
}

program_xz() {
	need xz
	head -c "$(size 1200k 50k)" /usr/bin/bash >input
	"$@" xz --force --keep --threads "$(size 2 1)" --block-size 300k input
}

program_git() {
	local i
	need git
	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	if [[ ! -d repository ]]; then
		git init -q repository
		for ((i = 1; i <= $(size 60 5); i++)); do
			printf 'commit refs/heads/main\ncommitter A <a@example.org> %d +0000\ndata 0\n' $i
			printf 'M 644 inline numbers\ndata <<END\n%s\nEND\n' "$(seq $i 7 $((i * 1500)))"
		done | git -C repository fast-import --quiet
	fi
	if [[ ${alone:-} ]]; then
		"$@" git -C repository log --patch --output=../log main
	else
		"$@" git -C repository gc --quiet --aggressive
	fi
}

program_make() {
	local only_print=()
	need make gcc
	unset MAKEFLAGS MAKELEVEL MFLAGS CFLAGS
	printf '#include <stdio.h>\nvoid one(void) { puts("one"); }\n' >one.c
	printf 'void one(void);\nint main(void) { one(); }\n' >program.c
	printf 'CC = /usr/bin/gcc\nCFLAGS = -O2\nprogram: program.o one.o\n' >Makefile
	[[ ! ${alone:-} ]] || only_print=(--question)
	touch -d yesterday ./*.c
	touch one.o program.o program
	[[ ${alone:-} ]] || rm one.o program.o program
	"$@" make --silent --jobs "$(size 2 1)" "${only_print[@]}"
}

program_nginx() {
	need /usr/sbin/nginx curl
	head -c 20k /usr/bin/bash >page
	cat >nginx.conf <<-END
		daemon off; master_process $(size on off); worker_processes 2; pid nginx.pid;
		events {}
		http {
			access_log access.log; gzip on; gzip_types *;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
			uwsgi_temp_path .; scgi_temp_path .;
			server { listen unix:$PWD/socket; root .; }
		}
	END
	serve nginx.pid QUIT nginx_is_ready nginx_load "$@" /usr/sbin/nginx -p "$PWD" -c nginx.conf -e stderr
}

nginx_is_ready() {
	[[ -S socket ]]
}

nginx_load() {
	curl -q --silent --fail --noproxy '*' --compressed --unix-socket socket \
		"http://localhost/page?[1-$(size 300 20)]" >/dev/null
}

# Debian's redis-server is a link to this file, in a package that would add a service.
program_redis() {
	need redis-check-rdb redis-benchmark
	cp "$(command -v redis-check-rdb)" redis-server
	serve redis.pid TERM redis_is_ready redis_load "$@" ./redis-server --port 0 --unixsocket socket \
		--pidfile redis.pid --save '' --logfile redis.log
}

redis_is_ready() {
	grep -qs 'ready to accept' redis.log && [[ -S socket ]]
}

redis_load() {
	redis-benchmark -s socket -c 2 -P 16 -n "$(size 16000 64)" -t set,lpush,lrange_100 -q
}

program_postgres() {
	local options=(-D data -c fsync=off -c jit=off -c shared_buffers=16MB)
	need $postgres_bin/postgres $postgres_bin/pgbench
	if [[ ! -d data ]]; then
		install -d -o nobody data
		"${as_nobody[@]}" $postgres_bin/initdb --no-sync --no-locale --auth trust -U test data >/dev/null
	fi
	if [[ ${alone:-} ]]; then
		user=nobody "$@" $postgres_bin/postgres --single "${options[@]}" postgres <<<'select sum(relpages) from pg_class'
		return
	fi
	serve data/postmaster.pid INT postgres_is_ready postgres_load "$@" "${as_nobody[@]}" \
		$postgres_bin/postgres "${options[@]}" -c log_min_messages=fatal -h '' -k "$PWD/data"
}

postgres_is_ready() {
	grep -qs '^ready' data/postmaster.pid
}

postgres_load() {
	local pgbench=("$postgres_bin/pgbench" -h "$PWD/data" -p 5432 -U test)
	"${pgbench[@]}" --initialize --quiet postgres && "${pgbench[@]}" -c 2 -t 50 postgres
}

program_python() {
	need /usr/bin/python3
	PYTHONHASHSEED=0 "$@" /usr/bin/python3 -S -s -B -c "
import _thread
def work(done):
    sorted(str(i * i) for i in range($(size 300000 1000)))
    done.release()
done = _thread.allocate_lock()
for _ in range(2):
    done.acquire()
    _thread.start_new_thread(work, (done,))
done.acquire()"
}

program_node() {
	need node
	unset "${!NODE_@}"
	"$@" node -e "
		const rows = Array.from({ length: $(size 60000 10) }, (_, i) => ({ i, name: 'row ' + i }));
		const text = JSON.stringify(JSON.parse(JSON.stringify(rows)));
		require('zlib').gzip(text, (error, packed) => require('fs').writeFile('rows.gz', packed, () => {}));"
}

program_gofmt() {
	need gofmt
	{ echo 'package rows'; seq -f 'func f%.0f(a int) int { if a > 1 { return a*2 }; return 0 }' "$(size 4000 10)"; } >rows.go
	"$@" gofmt -w rows.go
}

# mount is setuid root. Given no operands, it lists what is mounted.
program_setuid() {
	[[ -u /usr/bin/mount ]] || skip "mount is not setuid"
	if [[ ${alone:-} ]]; then
		user=nobody "$@" /usr/bin/mount --types unheard_of
	else
		"$@" "${as_nobody[@]}" /usr/bin/mount --types unheard_of
	fi
}
