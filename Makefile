# A program is cmd/NAME.c or the folder cmd/NAME/. A source file names the libraries that it needs,
# itself or through common/, in a line "/* Needs: LIBRARY... */". Whatever needs a library that is
# missing is left out of the build. Those in BASICS need no such line.
#
# Switches: WERROR=1, SANITIZE=address,undefined, and B=FOLDER to build elsewhere.

VERSION = 0.1.0
PREFIX ?= /usr/local
B ?= build
CFLAGS ?= -O2 -g $(if $(SANITIZE),,$(LTO))
PKG_CONFIG ?= pkg-config

# A record passes through several modules, so GCC optimises each program as a whole.
LTO := $(if $(findstring Free Software,$(shell $(CC) --version)),-flto=auto -ffat-lto-objects)

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings -Wvla -Wundef -Wpointer-arith $(if $(WERROR),-Werror)
SANITIZERS = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)

sources_of = $(wildcard cmd/$1.c cmd/$1/*.c)
objects_of = $(patsubst %.c,$(B)/obj/%.o,$1)

COMMON := $(wildcard common/*/*.c)
EVERY_PROGRAM := $(sort $(basename $(notdir $(wildcard cmd/*.c) $(patsubst %/,%,$(wildcard cmd/*/)))))
TEST_SOURCES := $(wildcard t/unit/*.c t/tools/*.c)

# NEEDS holds FILE:LIBRARY pairs. Debian 12's libjq comes without a pkg-config file.
NEEDS := $(shell awk '/^\/\* Needs: / { for (i = 3; i < NF; i++) print FILENAME ":" $$i }' \
	$(wildcard cmd/*.c cmd/*/*.c) $(COMMON) $(TEST_SOURCES) </dev/null)
needs_of = $(sort $(foreach f,$1,$(patsubst $f:%,%,$(filter $f:%,$(NEEDS)))))
BASICS = libxxhash libzstd zlib
LIBRARIES := $(sort $(BASICS) $(foreach pair,$(NEEDS),$(lastword $(subst :, ,$(pair)))))
MISSING := $(shell for l in $(filter-out libjq,$(LIBRARIES)); do \
	$(PKG_CONFIG) --exists $$l || echo $$l; done; \
	$(CC) $(CPPFLAGS) -E -include jq.h -x c /dev/null >/dev/null 2>&1 || echo libjq)
lacks = $(filter $(MISSING),$(BASICS) $(call needs_of,$1))
buildable = $(foreach f,$1,$(if $(call lacks,$f),,$f))
pkg = $(if $2,$(shell $(PKG_CONFIG) $1 $2))
libs_of = $(if $(filter libjq,$(call needs_of,$1)),-ljq) \
	$(call pkg,--libs,$(BASICS) $(filter-out libjq,$(call needs_of,$1))) -lm $(LDLIBS)

ALL_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DVERSION='"$(VERSION)"' -Icommon \
	$(call pkg,--cflags,$(filter-out libjq $(MISSING),$(LIBRARIES))) \
	-pthread -fno-plt $(WARNINGS) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(ALL_CFLAGS) -Wl,--as-needed $(LDFLAGS)

PROGRAMS := $(foreach p,$(EVERY_PROGRAM),$(if $(call lacks,$(call sources_of,$p)),,$p))
BINARIES := $(PROGRAMS:%=$(B)/bin/%)
TEST_BINARIES := $(patsubst t/unit/%.c,$(B)/t/%,$(patsubst t/tools/%.c,$(B)/t/tools/%, \
	$(call buildable,$(TEST_SOURCES))))

all: $(BINARIES)
	@$(foreach p,$(filter-out $(PROGRAMS),$(EVERY_PROGRAM)), \
		echo '$p is left out: it needs $(call lacks,$(call sources_of,$p))';) true

test-tools: all $(TEST_BINARIES) $(B)/t/tools/fuzz-replay

test: test-tools
	PENSTOCK_BUILD='$(abspath $(B))' scripts/run-tests

bench: test-tools
	PENSTOCK_BUILD='$(abspath $(B))' t/bench/run

lint:
	scripts/lint

# $1 is DESTDIR and $2 is PREFIX.
define install_into
	install -D -t '$1$2/bin' $(BINARIES)
	install -D -m 644 -t '$1$2/share/man/man1' $(PROGRAMS:%=man/%.1)
	install -D -m 644 -t '$1$2/share/man/man7' man/*.7
	scripts/package/install-extras '$1' '$2' $(PROGRAMS)
endef

install: all
	$(call install_into,$(DESTDIR),$(PREFIX))

deb: all
	rm -rf '$(B)/deb'
	$(call install_into,$(B)/deb/debian/penstock,/usr)
	scripts/package/make-deb '$(B)' $(VERSION)

clean:
	rm -rf '$(B)'

cflags:
	@echo $(filter-out $(LTO),$(ALL_CFLAGS))

.SECONDEXPANSION:
$(B)/bin/%: $$(call objects_of,$$(call sources_of,$$*)) $(B)/common.a
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(call libs_of,$(call sources_of,$*))

# A library for LD_PRELOAD is never sanitized: it is loaded into system programs too.
$(B)/t/tools/%.so: t/tools/%.so.c $(B)/flags
	@mkdir -p $(@D)
	$(CC) $(filter-out $(SANITIZERS),$(ALL_CFLAGS)) -shared -fPIC -o $@ $< -ldl

FUZZ_OBJECTS := $(call objects_of,$(filter-out %/replay.c,$(wildcard t/fuzz/*.c)) \
	cmd/spool/frame.c cmd/spool/scan.c cmd/spool/segment.c)
FUZZ_LIBS = -Wl,--wrap=die_usage,--wrap=xalloc $(call libs_of,)

$(B)/t/tools/fuzz-replay: $(B)/obj/t/fuzz/replay.o $(FUZZ_OBJECTS) $(B)/common.a
	@mkdir -p $(@D)
	$(LINK) -fno-lto -o $@ $^ $(FUZZ_LIBS)

$(B)/t/fuzzer: $(FUZZ_OBJECTS) $(B)/common.a
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(FUZZ_LIBS)

$(B)/t/tools/%: $(B)/obj/t/tools/%.o $(B)/common.a
	@mkdir -p $(@D)
	$(LINK) -fno-lto -o $@ $^ $(call libs_of,t/tools/$*.c)

$(B)/t/%: $(B)/obj/t/unit/%.o $(B)/common.a
	@mkdir -p $(@D)
	$(LINK) -fno-lto -o $@ $^ $(call libs_of,t/unit/$*.c)

$(B)/common.a: $(call objects_of,$(call buildable,$(COMMON)))
	@rm -f $@
	$(AR) qcs $@ $^

$(B)/obj/%.o: %.c $(B)/flags
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Rewritten only when the flags change, which then rebuilds everything.
$(B)/flags: FORCE
	@mkdir -p $(@D)
	@echo $(LINK) $(LDLIBS) | cmp -s - $@ || echo $(LINK) $(LDLIBS) >$@

-include $(wildcard $(B)/obj/*/*.d $(B)/obj/*/*/*.d)

.PHONY: all test-tools test bench lint install deb clean cflags FORCE
.SECONDARY:
.DELETE_ON_ERROR:
