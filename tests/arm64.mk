# make lint-arm64   compiles the program and the library for arm64, without linking

.PHONY: lint-arm64

# The other libraries' headers are the same for every architecture.
ARM64_CC := clang --target=aarch64-linux-gnu -nostdlibinc -isystem /usr/aarch64-linux-gnu/include \
	-idirafter /usr/include
ARM64_OBJ := $(patsubst %.c,$(B)/arm64/%.o,$(LIB_SRC) $(CMD_SRC))

$(B)/arm64/%.o: %.c
	mkdir -p $(@D)
	$(ARM64_CC) -std=gnu11 $(KT_CPPFLAGS) $(WARNINGS) -Werror -MMD -MP -c -o $@ $<

lint-arm64: $(ARM64_OBJ)

# On arm64 itself, the ordinary build is the check.
ifneq ($(shell uname -m),aarch64)
lint: lint-arm64
endif

-include $(ARM64_OBJ:.o=.d)
