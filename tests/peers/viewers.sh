# shellcheck shell=bash
# Our files in speedscope and the Firefox Profiler, which npm fetches once into build/viewers.

MODULES=$TOP/build/viewers/node_modules

# fetch PACKAGE VERSION
fetch() {
	need node npm
	[[ -d $MODULES/$1 ]] ||
		npm install --prefix "${MODULES%/*}" --ignore-scripts --no-audit --no-fund "$1@$2" >npm.log 2>&1 ||
		skip "npm could not fetch $1"
}

# record MODE: leaves our own table in ours.json, and the files for viewers.
record() {
	run_ok ktrace profile --wall -o run.dat -- shares "$1" 600
	run_ok ktrace profile -i run.dat --on-cpu --format json -o run.folded -o run.pb.gz -o callgrind.out
	mv out ours.json
	run_ok ktrace report --format perfetto -o run.json run.dat
}

firefox() {
	PROFILER_CLI_SESSION_DIR=$sessions node "$MODULES/@firefox-devtools/profiler-cli/dist/profiler-cli.js" "$@"
}

# in_firefox FILE: leaves the functions of all its threads in `theirs`.
in_firefox() {
	local threads
	sessions=$(mktemp -d /tmp/ktrace-XXXX) # short, for the sake of a socket in it
	trap 'firefox stop --all >/dev/null; rm -r "$sessions"' EXIT
	firefox load "$1" >out 2>err || assert_has err 'did not become ready' # it waits for only 0.5 s
	eventually firefox status >/dev/null
	threads=$(firefox thread list --json | jq -r '[.threads[].threadHandle] | join(",")')
	firefox thread functions --thread "$threads" --json >theirs
	firefox stop >/dev/null
}

test_the_firefox_profiler_has_each_sample_of_threads_and_children() {
	local name count
	fetch @firefox-devtools/profiler-cli 0.10.0
	record family
	in_firefox run.json
	for name in sixty thirty ten; do
		count=$(ktrace report run.dat --format csv --sql \
			"select count(*) from samples where period > 1 and stack like '%;$name;%'" | tail -1)
		assert_between "$count" 10 1000 "our samples of $name"
		# Two that come within 0.5 ms count as one there.
		assert_between "$(jq ".functions[] | select(.name == \"$name\").totalSamples" theirs)" \
			$((count * 9 / 10)) "$count" "its samples of $name"
	done
}

test_speedscope_shows_the_same_shares_from_each_kind_of_file() {
	local file name ours slack loaders='' flags=(--headless --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --allow-file-access-from-files
		--use-angle=swiftshader --enable-unsafe-swiftshader --virtual-time-budget=20000)
	local files=(run.json run.folded run.pb.gz callgrind.out)
	((EUID)) || flags+=(--no-sandbox)
	need chromium
	fetch speedscope 1.25.0
	record plain
	for file in "${files[@]}"; do
		echo "speedscope.loadFileFromBase64('$file', '$(base64 -w0 "$file")')" >"$file.js"
		loaders+=,$PWD/$file.js
	done
	chromium "${flags[@]}" --user-data-dir="$PWD/browser" --dump-dom \
		"file://$TOP/tests/support/speedscope-driver.html#file://$MODULES/speedscope/dist/release/index.html$loaders" \
		>page 2>browser.log
	grep -a '\.js|' page >out || fail "speedscope showed no table"
	for file in "${files[@]}"; do
		slack=1
		[[ $file != run.json ]] || slack=4 # weighed by the times of the samples
		for name in sixty thirty ten; do
			ours=$(jq ".functions[] | select(.function == \"$name\").total_percent | round" ours.json)
			assert_between "$(sed -n "s/^$file.js|[^(]*(\([0-9]*\)[.0-9]*%).*|$name\$/\1/p" out)" \
				$((ours - slack)) $((ours + slack)) "the share of $name in $file"
		done
	done
}
