# `make` builds build/ktrace and the libraries; `make all`, only the program.
# lib/install/install.mk has installing and packaging, and tests/tests.mk the checks.

VERSION := 0.2.0
B ?= build

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Capstone, SQLite and libdebuginfod are needed too, but not linked: they are loaded at first use.
PACKAGES := libtracefs libtraceevent libelf libdw libbpf libzstd zlib liblzma ncursesw

WARNINGS := -Wall -Wextra -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition \
	-Wshadow -Wvla -Wformat-security -Wno-missing-field-initializers
HARDENING ?= -fstack-protector-strong -fstack-clash-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
KT_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DKT_VERSION='"$(VERSION)"' \
	-Ilib -Ilib/include -I$(B)/gen \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(PACKAGES) 2>/dev/null))
KT_CFLAGS = -std=gnu11 -pthread -fPIC -fvisibility=hidden $(WARNINGS) $(HARDENING)
KT_LDFLAGS = -pthread -Wl,-z,relro,-z,now,--as-needed
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) -liberty -lm -ldl

LIB_SRC := $(sort $(shell find lib -name '*.c' ! -path '*/preload/inside/*'))
CMD_SRC := $(sort $(wildcard cmd/*.c))
LIB_OBJ := $(LIB_SRC:%.c=$(B)/%.o) $(B)/gen/embedded.o $(B)/gen/recorder.o
CMD_OBJ := $(CMD_SRC:%.c=$(B)/%.o)
EMBEDDED := $(sort $(wildcard scripts/*.kt scripts/*/*.kt lib/report/web/*))

COMPILE = $(CC) $(KT_CPPFLAGS) $(CPPFLAGS) $(KT_CFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(KT_LDFLAGS) $(LDFLAGS)

ifeq ($(V),)
.SILENT:
endif
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: default all clean FORCE

default: all libraries

all: $(B)/ktrace

$(B)/ktrace: $(CMD_OBJ) $(B)/internal.a
	$(LINK) -pie -o $@ $^ $(LIBS)

$(B)/internal.a: $(LIB_OBJ) $(B)/gen/files
	rm -f $@
	$(AR) rcsT $@ $(LIB_OBJ)

$(B)/%.o: %.c
	mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# Changes only when a source or embedded file comes or goes.
$(B)/gen/files: FORCE
	mkdir -p $(@D)
	echo $(LIB_SRC) $(EMBEDDED) | cmp -s - $@ || echo $(LIB_SRC) $(EMBEDDED) >$@

$(B)/gen/embedded.c: lib/base/embed.sh $(EMBEDDED) $(B)/gen/files
	sh $< $(EMBEDDED) >$@

$(B)/gen/embedded.o: $(B)/gen/embedded.c
	$(COMPILE) -c -o $@ $<

clean:
	rm -rf $(B)

include $(wildcard lib/*/*.mk tests/*.mk)
-include $(LIB_OBJ:.o=.d) $(CMD_OBJ:.o=.d)
