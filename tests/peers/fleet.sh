# shellcheck shell=bash disable=SC2016
# Metrics through node_exporter into Prometheus, and events into two shards of ClickHouse.
# shellcheck source=tests/support/hosts.sh
. "$TOP/tests/support/hosts.sh"

# has_value QUERY VALUE
has_value() {
	[[ $("${inside[@]}" curl -s --noproxy '*' 127.0.0.1:9090/api/v1/query --data-urlencode "query=$1" |
		jq -r '.data.result[0].value[1]') == "$2" ]]
}

test_prometheus_adds_up_two_exporters() {
	local n
	need prometheus prometheus-node-exporter curl
	start_network
	cat >script.kt <<-'END'
		global sizes
		probe syscall.write { sizes[execname()] <<< count }
		probe end { print(@hist_log(sizes["counted"])) }
	END
	for n in 1 2; do
		mkdir $n
		ktrace run script.kt --format prometheus --interval 200ms -o $n/writes.prom -- \
			sh -c "counted write ${n}00 ${n}000; until test -e again; do sleep 1; done; counted write 5 1; exec sleep 300" 2>err.$n &
		"${inside[@]}" prometheus-node-exporter --web.listen-address=127.0.0.1:910$n \
			--collector.disable-defaults --collector.textfile --collector.textfile.directory=$n 2>exporter.$n &
	done
	cat >prometheus.yml <<-'END'
		global: { scrape_interval: 1s }
		scrape_configs: [{ job_name: node, static_configs: [{ targets: ["127.0.0.1:9101", "127.0.0.1:9102"] }] }]
	END
	"${inside[@]}" prometheus --config.file=prometheus.yml --storage.tsdb.path=data \
		--web.listen-address=127.0.0.1:9090 2>err &
	eventually has_value 'sum(ktrace_sizes_count{execname="counted"})' 300
	: >again
	eventually has_value 'sum(ktrace_sizes_sum{execname="counted"})' 500010
	has_value 'sum(ktrace_sizes_bucket{le="+Inf"})' 310
	has_value 'sum(ktrace_run_doubts) + sum(max_over_time(node_textfile_scrape_error[1h]))' 0
}

# start_shard N
start_shard() {
	mkdir "shard$1"
	cat >"shard$1/config.xml" <<-END
		<yandex>
		<logger><level>warning</level><console>1</console></logger>
		<listen_host>127.0.0.1</listen_host><tcp_port>900$1</tcp_port>
		<path>$PWD/shard$1/</path><users_config>config.xml</users_config>
		<mark_cache_size>5368709120</mark_cache_size><timezone>UTC</timezone>
		<profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks>
		<profile>default</profile><quota>default</quota></default></users>
		<remote_servers><fleet>
		<shard><replica><host>127.0.0.1</host><port>9001</port></replica></shard>
		<shard><replica><host>127.0.0.1</host><port>9002</port></replica></shard>
		</fleet></remote_servers>
		</yandex>
	END
	PATH=$PATH:/usr/sbin "${inside[@]}" clickhouse-server --config-file="$PWD/shard$1/config.xml" >>err 2>&1 &
}

# shard N FLAG...
shard() {
	"${inside[@]}" clickhouse-client --config-file=client.xml --host 127.0.0.1 --port "900$1" "${@:2}"
}

# from_manual FIRST_WORD: those statements of ktrace-fleet(7).
from_manual() {
	sed -n "/^$1 /{:more; /;\$/!{N; b more}; p}" "$TOP/man/ktrace-fleet.7" | sed "s/\\\\(aq/'/g"
}

load() {
	ktrace report --format clickhouse "$@" 2>>err |
		shard 1 --insert_distributed_sync=1 -q 'INSERT INTO events FORMAT TSV'
}

test_clickhouse_counts_each_event_once() {
	local n odd=$'t\tb\\n\'"\n'
	PATH=$PATH:/usr/sbin need clickhouse-server clickhouse-client
	start_sshd
	echo '<config/>' >client.xml
	for n in 1 2; do start_shard $n; done
	cp "$WORKLOADS/counted" "$odd"
	ktrace record --host a --host b --host c --host d -e syscalls:sys_enter_write -o all -- \
		sh -c 'counted write $N 10; "$0" write 1 3' "$PWD/$odd"
	for n in 1 2; do
		eventually is_listening 900$n
		shard $n -n -q "$(from_manual CREATE)"
	done
	load all
	load all
	load all/b.dat
	load all/c.dat all/a.dat -F 'sys_enter_write: count == 10'
	shard 2 -n -q "$(from_manual SELECT)" >out
	assert_eq "$(head -n 5 out | xargs)" 'a 101 b 251 c 8 d 8 counted 3640'
	assert_eq "$(tail -n +7 out | awk -F '\t' '{ n += $3 } END { print n }')" 368 'the sum of the minutes'
	assert_has out "^$(date -u +%Y)-"
	for n in 1 2; do
		assert_between "$(shard $n -q 'SELECT count() FROM events_local FINAL')" 8 360 "shard $n's share"
	done
	assert_eq "$(shard 1 -q "SELECT DISTINCT hex(comm) FROM events WHERE comm != 'counted'")" \
		"$(printf %s "$odd" | od -An -tx1 | tr -d ' ' | tr a-f A-F)"
	# Text has no host and no date, and its clock is coarse.
	printf ' x-1 [000] ..... 5.000001: tick: n=1\n%.0s' 1 2 3 >same.txt
	load same.txt
	load same.txt
	assert_eq "$(shard 1 -q "SELECT count() FROM events FINAL WHERE event = 'tick'")" 3
}

# As when the network goes, and neither end is told.
test_a_host_that_hears_nothing_ends_its_run() {
	local gone=0
	start_sshd
	start_waiting record --host a --host-timeout 4 -e syscalls:sys_enter_getppid
	kill -STOP "$ktrace_pid"
	(eventually is_gone) || gone=$?
	stop_ktrace CONT
	assert_eq $gone 0
	assert_status 1
}
