# make libraries   libktrace.so and libktrace.a, in build/
# make install     under $(DESTDIR)$(PREFIX); make uninstall takes it away again
# make dist        build/ktrace-VERSION.tar.gz
# make deb         build/ktrace_VERSION_ARCH.deb

.PHONY: libraries install uninstall dist deb

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
ZSHDIR ?= $(DATADIR)/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
OBJCOPY ?= objcopy

SONAME := libktrace.so.0
SHARED := libktrace.so.$(VERSION)
API_OBJ := $(filter $(B)/lib/session/%,$(LIB_OBJ))
PAGES := $(wildcard man/*.[1-8])
SCRIPTS := $(filter scripts/%,$(EMBEDDED))

libraries: $(B)/$(SHARED) $(B)/libktrace.a

$(B)/$(SHARED): $(B)/internal.a lib/install/exports
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=lib/install/exports,-z,defs \
		-o $@ $(API_OBJ) $< $(LIBS)

# One object, so that the names that only its parts use can be made local.
$(B)/libktrace.a: $(B)/internal.a
	$(CC) -r -nostdlib -o $(B)/libktrace.o $(API_OBJ) $<
	$(OBJCOPY) --localize-hidden $(B)/libktrace.o
	rm -f $@
	$(AR) rcs $@ $(B)/libktrace.o

# Runs $(1) MODE SOURCE DESTINATION for each file that is copied as it is.
each_file = \
	$(1) 755 $(B)/ktrace "$(BINDIR)/ktrace"; \
	$(1) 644 $(B)/$(SHARED) "$(LIBDIR)/$(SHARED)"; \
	$(1) 644 $(B)/libktrace.a "$(LIBDIR)/libktrace.a"; \
	$(1) 644 lib/include/ktrace.h "$(INCLUDEDIR)/ktrace.h"; \
	$(1) 644 cmd/completion/ktrace.bash "$(DATADIR)/bash-completion/completions/ktrace"; \
	$(1) 644 cmd/completion/ktrace.zsh "$(ZSHDIR)/_ktrace"; \
	$(1) 644 lib/install/ktrace-profile.service "$(UNITDIR)/ktrace-profile.service"; \
	for f in $(PAGES); do $(1) 644 $$f "$(MANDIR)/man$${f\#\#*.}/$${f\#man/}"; done; \
	for f in $(SCRIPTS); do $(1) 644 $$f "$(DATADIR)/ktrace/$$f"; done

# The linker's cache is the machine's, so it is left alone when files are only being staged.
update_cache = if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then ldconfig; fi

install: all libraries
	set -e; umask 022; put() { install -D -m "$$1" "$$2" "$(DESTDIR)$$3"; }; $(call each_file,put)
	ln -sf $(SHARED) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libktrace.so"
	printf '%s\n' 'includedir=$(INCLUDEDIR)' 'libdir=$(LIBDIR)' '' 'Name: ktrace' \
		'Description: Read Linux traces, capture kernel events and run tracing scripts' \
		'Version: $(VERSION)' 'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -lktrace' \
		'Libs.private: $(filter-out -lncurses% -ltinfo%,$(LIBS)) -pthread' | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/ktrace.pc"
	$(update_cache)

uninstall:
	set -e; drop() { rm -f "$(DESTDIR)$$3"; }; $(call each_file,drop)
	for f in $(SONAME) libktrace.so pkgconfig/ktrace.pc; do rm -f "$(DESTDIR)$(LIBDIR)/$$f"; done
	[ ! -d "$(DESTDIR)$(DATADIR)/ktrace" ] || find "$(DESTDIR)$(DATADIR)/ktrace" -type d -empty -delete
	$(update_cache)

dist:
	mkdir -p $(B)
	lib/install/dist ktrace-$(VERSION) $(B)/ktrace-$(VERSION).tar.gz
	echo $(B)/ktrace-$(VERSION).tar.gz

deb: all libraries
	rm -rf $(B)/deb
	+$(MAKE) --no-print-directory install DESTDIR=$(B)/deb/debian/ktrace PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) ZSHDIR=/usr/share/zsh/vendor-completions
	lib/install/deb $(VERSION) $(B)/deb $(B)
