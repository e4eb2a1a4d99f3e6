# make stress     signals, overload, full disks and the like, at full size in the guests
# make tsan       the threaded paths under ThreadSanitizer

.PHONY: stress tsan

stress:
	tests/install-packages test
	$(SUBMAKE) all workloads
	GUEST_SECONDS=7200 PATIENCE=300 tests/run stress

tsan:
	$(SUBMAKE) all workloads
	$(SUBMAKE) B=$(B)/tsan CFLAGS='-O1 -g -fsanitize=thread' HARDENING= $(B)/tsan/ktrace
	tests/tsan $(B)
