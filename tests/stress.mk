# make slow       kernel tests that take too long for `make test` (T=NAME for one)
# make stress     signals, overload, full disks and the like, at full size in the guests
# make realtime   the latency tracers, which only Debian's real-time kernel has
# make tsan       the threaded paths under ThreadSanitizer

.PHONY: slow stress realtime tsan

slow:
	tests/install-packages test
	$(SUBMAKE) all workloads
	tests/run slow $(T)
	$(if $(T),,tests/reboot)

stress:
	tests/install-packages test
	$(SUBMAKE) all workloads
	GUEST_SECONDS=7200 PATIENCE=300 tests/run stress

realtime:
	tests/install-packages test
	$(SUBMAKE) all workloads
	KERNELS=6.12-rt tests/run realtime

tsan:
	$(SUBMAKE) all workloads
	$(SUBMAKE) B=$(B)/tsan CFLAGS='-O1 -g -fsanitize=thread' HARDENING= $(B)/tsan/ktrace
	tests/tsan $(B)
