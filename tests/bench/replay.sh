# shellcheck shell=bash disable=SC2154
# Replaying iotime, beside the cheapest report that reads the same recording.

bench_native() {
	local summary
	[[ -w $TRACEFS/instances ]] || { echo "skipped: recording needs root and tracefs"; return; }
	head -c 250000 /dev/zero >input
	ktrace record --script iotime -b 256M -o io.dat -- dd if=input of=output bs=1 status=none
	MEASURE_OUT=out measure 5 ktrace report --summary io.dat
	summary=$seconds
	MEASURE_OUT=out measure 5 ktrace run iotime -i io.dat
	assert_has out '^ +250000 +0 +[0-9]+ +1  input$'
	figure "iotime on 500,000 recorded calls" "$seconds" "report --summary" "$summary" s '<= 3'
}
