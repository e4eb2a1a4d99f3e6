ifeq ($(shell uname -m),x86_64)
$(B)/workloads/thirty_two: WORKLOAD_CFLAGS = -O2 -m32 -static -nostdlib -fno-stack-protector -e start
endif
