# With its allocator linked in, so that probing it touches no system library.
WORKLOADS += $(B)/workloads/allocates-linked
$(B)/workloads/allocates-linked: tests/workloads/allocates.c
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -pthread -O2 -g -o $@ $< \
		-Wl,--whole-archive -l:libjemalloc_pic.a -Wl,--no-whole-archive -lstdc++ -lm
