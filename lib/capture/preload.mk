# The heap recorder: a library that is built into the program, to be preloaded into other people's.
# So it takes none of CFLAGS, which may ask for sanitizers.

PRELOAD_CFLAGS ?= -O2
PRELOAD_SRC := $(sort $(wildcard lib/capture/preload/inside/*.c))

# libunwind has functions for C++ exceptions too. libgcc_s comes first, so that its own are used.
$(B)/gen/recorder.so: $(PRELOAD_SRC) $(wildcard lib/capture/preload/inside/*.h) lib/capture/preload/ring.h
	mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Ilib $(WARNINGS) $(PRELOAD_CFLAGS) -pthread -fPIC -fvisibility=hidden \
		-fno-builtin -fasynchronous-unwind-tables -shared -s $(filter-out -fsanitize%,$(LDFLAGS)) \
		-Wl,-z,relro,-z,now,-z,defs -o $@ $(PRELOAD_SRC) -Wl,--no-as-needed -l:libgcc_s.so.1 -lunwind -ldl

$(B)/gen/recorder.c: $(B)/gen/recorder.so
	{ echo '#include "capture/preload/preload.h"'; echo 'const u8 kt_preload_image[] = {'; \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
		echo '};'; echo 'const size_t kt_preload_image_size = sizeof(kt_preload_image);'; } >$@

$(B)/gen/recorder.o: $(B)/gen/recorder.c
	$(COMPILE) -c -o $@ $<
