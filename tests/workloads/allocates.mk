# With its allocator linked in, so that probing it touches no system library.
WORKLOADS += $(B)/workloads/allocates-static
$(B)/workloads/allocates-static: tests/workloads/allocates.c
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -pthread -O2 -g -static -o $@ $<
