THIRTY_TWO := -O2 -static -nostdlib -fno-stack-protector -e start
ifneq ($(filter aarch64%,$(shell $(CC) -dumpmachine)),)
# gcc for arm64 makes no 32-bit code.
$(B)/workloads/thirty_two: tests/workloads/thirty_two.c
	mkdir -p $(@D)
	clang --target=armv7-linux-gnueabi -fuse-ld=lld -fomit-frame-pointer $(THIRTY_TWO) -o $@ $<
else ifeq ($(shell uname -m),x86_64)
$(B)/workloads/thirty_two: WORKLOAD_CFLAGS = -m32 $(THIRTY_TWO)
endif
