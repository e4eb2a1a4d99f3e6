# shellcheck shell=bash
# Names from real runtimes, and from a real debuginfod.
# $PYTHON is a Python 3.12 or later, and $DOTNET a .NET 8, where those in PATH are not.
# shellcheck source=tests/support/stacks.sh
. "$TOP/tests/support/stacks.sh"

# assert_most PART [WHOLE]: in out.folded.
assert_most() {
	assert_between $((100 * $(folded_sum out.folded "$1") / $(folded_sum out.folded "${2:-.}"))) \
		"${least:-50}" 100 "the share of $1"
}

# profile ARG...: a recording gives the same, and nothing is left behind.
profile() {
	touch began
	run_ok ktrace profile --jit -o out.folded -o out.dat "$@"
	assert_lacks out 'JIT compiler that has no name'
	assert_eq "$(find /tmp . -maxdepth 1 -newer began \( -name 'perf*-*.map' -o -name 'jit-*.dump' \
		-o -name 'isolate-*' \))" '' 'leftovers'
	run_ok ktrace profile -i out.dat -o again.folded
	assert_eq "$(folded_sum again.folded '[Ff]ib')" "$(folded_sum out.folded '[Ff]ib')" 'the recording'
}

test_node() {
	need node
	echo 'function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }
		function outer() { return fib(39) + 1 }
		outer()' >work.js
	profile -- node work.js
	assert_most ';node::Start;.*;JS:.outer [^;]*;JS:.fib '
	least=95 assert_most ';JS:.outer [^;]*;JS:.fib ' 'JS:.fib'
}

test_python() {
	local python=${PYTHON:-python3}
	"$python" -c 'import sys; sys.activate_stack_trampoline("perf")
import os; os.unlink(f"/tmp/perf-{os.getpid()}.map")' 2>/dev/null || skip 'no Python 3.12 in PYTHON'
	printf '%s\n' 'def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)' \
		'def outer(): [fib(15) for _ in range(2000)]' 'outer()' >work.py
	profile -- "$python" work.py
	assert_most ';Py_RunMain;.*;py::<module>:.*;py::outer:.*;py::fib:'
	least=95 assert_most ';py::outer:.*;py::fib:' 'py::fib'
}

java_program() {
	need java javac jcmd
	echo 'public class Work {
		static long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
		public static void main(String[] args) {
			System.out.println("ready");
			for (int i = Integer.parseInt(args[0]); i > 0; i--) fib(32);
		}
	}' >Work.java
	javac Work.java
}

test_java() {
	java_program
	for rounds in 25 150; do
		profile -- java Work $rounds
		assert_most ';JavaMain;.*;long Work.fib\(int\)'
	done
}

test_a_jvm_that_is_running() {
	java_program
	java Work 100000 >log &
	jvm=$!
	eventually test -s log
	profile -x $jvm -d 2
	least=80 assert_most ';long Work.fib\(int\)'
	PATH=/nowhere run_ok "$(command -v ktrace)" profile --jit --format json -x $jvm -d 1
	assert_has err 'did not name its code: cannot run jcmd'
	assert_json out '[.doubts[].kind] | any(. == "symbols")'
	kill $jvm
}

test_dotnet() {
	local dotnet=${DOTNET:-dotnet}
	need "$dotnet" mcs
	echo 'class Work {
		static long Fib(int n) { return n < 2 ? n : Fib(n - 1) + Fib(n - 2); }
		static void Main() { Fib(40); }
	}' >Work.cs
	mcs Work.cs
	echo '{"runtimeOptions": {"rollForward": "Major", "framework": {"name": "Microsoft.NETCore.App",
		"version": "8.0.0"}}}' >Work.runtimeconfig.json
	profile -- "$dotnet" Work.exe
	assert_most ';coreclr_execute_assembly;.*Work::Main.*Work::Fib'
}

test_dwarf_that_dwz_has_shared() {
	need dwz objcopy
	mkdir debug
	cp "$WORKLOADS/shares" debug/one
	cp debug/one two
	strip -o bare two
	dwz -m debug/common -M /nowhere/common debug/one two
	run_ok ktrace profile -o bare.dat -- ./bare plain 100
	run_ok ktrace profile -i bare.dat --symbols debug -o out.folded
	assert_has out.folded ';main;sixty;burn;churn'
	run_ok ktrace profile -i bare.dat --symbols debug/one -o out.folded
	assert_has out.folded ';main;sixty;burn [0-9]+$'
}

# debuginfod listens on every address, so it gets a network that has only loopback.
test_debuginfod_serves_profiles_recordings_probes_and_lists() {
	need debuginfod curl unshare nsenter ip
	mkdir served
	cp "$WORKLOADS/shares" served/
	strip -o bare served/shares
	run_ok ktrace profile -o bare.dat -- ./bare plain 200
	unshare --net sh -c 'ip link set lo up && exec debuginfod -d :memory: -p 8002 -F served' >log 2>&1 &
	server=$!
	eventually grep -q 'started.*http server' log
	id=$(readelf -n bare | sed -n 's/.*Build ID: //p')
	near=(nsenter --net="/proc/$server/ns/net" env no_proxy=127.0.0.1
		DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH="$PWD/cache")
	eventually "${near[@]}" curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$id/debuginfo"
	run_ok "${near[@]}" ktrace profile -o out.folded -- ./bare plain 200
	assert_has out.folded ';main;sixty;burn;churn'
	assert_lacks err debuginfod
	rm -r cache
	run_ok "${near[@]}" ktrace profile -i bare.dat -o later.folded
	assert_has later.folded ';main;sixty;burn;churn'
	run_ok "${near[@]}" ktrace list ./bare thirty
	assert_has out '^thirty'
	run_ok "${near[@]}" ktrace -e uprobe:./bare:leaf -- ./bare calls 1
	assert_count out leaf 40
	rm -r cache
	run_ok "${near[@]}" ktrace -e uprobe:./bare:leaf -- ls -l /proc/self/fd </dev/null
	assert_lacks out socket
	kill $server
	rm -r cache
	DEBUGINFOD_URLS=http://127.0.0.1:1 DEBUGINFOD_CACHE_PATH=$PWD/cache \
		run_ok unshare --net ktrace profile -i bare.dat
	assert_count err 'gave up on debuginfod' 1
}
