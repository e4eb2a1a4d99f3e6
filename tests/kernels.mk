# make kernels    the kernel tests on the oldest and newest kernels and on arm64 (KERNELS=, T=NAME)
# make old-libc   builds the program against the oldest glibc that it supports

.PHONY: kernels arm64 old-libc

kernels:
	tests/install-packages kernels
	+$(SUBMAKE) all workloads
	+$(SUBMAKE) old-libc
	+$(SUBMAKE) arm64
	PATIENCE=300 GUEST_SECONDS=10800 KERNELS='$(or $(KERNELS),5.10 7.3 6.12-arm64)' tests/run kernel $(T)

arm64:
	+root=$$(tests/support/sysroot arm64) && cross=aarch64-linux-gnu && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$root/usr/lib/$$cross/pkgconfig:$$root/usr/share/pkgconfig \
	GOARCH=arm64 $(SUBMAKE) B=$(B)/aarch64 CC="$$cross-gcc --sysroot=$$root" CXX="$$cross-g++ --sysroot=$$root" \
		AR=$$cross-ar OBJCOPY=$$cross-objcopy RUSTC= all workloads

# The other libraries are this machine's, and what they need of a newer glibc is their own affair.
old-libc:
	+root=$$(tests/support/sysroot old-libc) && arch=$$($(CC) -print-multiarch) && \
	$(SUBMAKE) B=$(B)/old-libc CFLAGS='-O1 -Werror' \
		CC="$(CC) --sysroot=$$root -B$$root/usr/lib/$$arch -idirafter /usr/include -idirafter /usr/include/$$arch" \
		LDFLAGS="-L$$root/usr/lib/$$arch -L/usr/lib/$$arch -Wl,--allow-shlib-undefined" all
	objdump -T $(B)/old-libc/ktrace | awk '/GLIBC_2\.(3[2-9]|[4-9][0-9])/ { print "too new:", $$NF; bad = 1 } END { exit bad }'
