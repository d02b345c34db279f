# `make` builds build/, which is laid out like the installed tree and installs nothing.
#
#   STATIC=no   link truedep against shared libraries, for distributions
#   WERROR=yes  treat warnings as errors
#   BUILD=DIR   build elsewhere
#   PREFIX, DESTDIR  for `make install` and `make uninstall`; see also `make dist` and `make deb`
#   CC, CFLAGS, CPPFLAGS, LDFLAGS as usual; HOST_CC when cross-compiling

VERSION := 0.1.0
BUILD ?= build
STATIC ?= yes
CFLAGS ?= -O2 -g
HOST_CC ?= cc
PYTHON ?= /usr/bin/python3

OBJ := $(BUILD)/obj
LIB := $(BUILD)/lib/truedep
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wpointer-arith -Wno-missing-field-initializers $(if $(filter yes,$(WERROR)),-Werror)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DTRUEDEP_VERSION='"$(VERSION)"' -Isrc -I$(OBJ) \
	-include src/base/compat.h
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -ffunction-sections -fdata-sections -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections
LIBRARIES := -lyaml -ljansson -pthread

# The modules of `run` are linked first, so that it touches few pages of the executable.
MODULES := base intercept trace config deps depfile step driver driver/* cli undo graph graph/* audit audit/* report
CORE_SOURCES := $(filter-out src/cli/main.c src/intercept/generate_filter.c,$(wildcard $(MODULES:%=src/%/*.c))) \
	src/tool_shim/build_pass.c
TOOL_LINKS := ninja make gmake
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_TESTS := $(UNIT_SOURCES:tests/unit/%.c=$(OBJ)/tests/unit/%)

.PHONY: all demo test test-quick test-upgrade test-platforms test-programs unit e2e sanitized sanitized-e2e \
	fuzz bench clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/bin/truedep $(LIB)/libtruedep.so $(LIB)/libtruedep-tool.so $(LIB)/truedep-watch $(TOOL_LINKS:%=$(LIB)/bin/%)

$(OBJ)/checked: src/packages.txt src/check-packages
	@src/check-packages $(CC) $(CPPFLAGS)
	@mkdir -p $(@D) && touch $@

# The program. It starts once for each rule, so it is linked statically.

$(OBJ)/truedep: $(OBJ)/src/cli/main.o $(OBJ)/core.a
	$(LINK) $(if $(filter yes,$(STATIC)),-static-pie) -o $@ $^ $(LIBRARIES)

# The page cache holds a copy in larger folios than the linker's output, so it starts 0.1 ms sooner,
# as an installed executable does.
$(BUILD)/bin/truedep: $(OBJ)/truedep
	install -D $< $@

$(OBJ)/core.a: $(CORE_SOURCES:%.c=$(OBJ)/%.o)
	$(RM) $@
	$(AR) qcs $@ $^

$(OBJ)/%.o: %.c | $(OBJ)/checked
	@mkdir -p $(@D)
	$(COMPILE) -fPIE -c -o $@ $<

$(OBJ)/src/report/html.o: $(wildcard src/report/page*)

# It has top-level assembly, which link-time optimization may separate from its users.
$(OBJ)/src/report/html.o: COMPILE += -fno-lto

$(OBJ)/generate-filter: src/intercept/generate_filter.c | $(OBJ)/checked
	$(HOST_CC) $(LANGUAGE) $(WARNINGS) -MMD -MP -o $@ $< -lseccomp

$(OBJ)/filter.generated.h: $(OBJ)/generate-filter
	$< > $@

$(foreach tree,$(OBJ) $(OBJ)/shim,$(tree)/src/trace/seccomp_tracer.o $(tree)/src/intercept/syscall_table.o) \
	$(OBJ)/tests/unit/filter_test.o: $(OBJ)/filter.generated.h

# The helper that implements `watch` and `verify`. Nothing else may link libinotifytools, which is GPL.

$(LIB)/truedep-watch: $(patsubst %.c,$(OBJ)/%.o,$(wildcard src/watch/*.c)) $(OBJ)/core.a
	@mkdir -p $(@D)
	$(LINK) $(if $(filter yes,$(STATIC)),-static-pie) -o $@ $^ $(LIBRARIES) -linotifytools

# The shim. It calls no library, so it takes no sanitizers, stack protector or fortification.

SHIM_SOURCES := $(filter-out src/intercept/generate_filter.c,$(wildcard src/shim/*.c src/intercept/*.c))
SHIM_FLAGS := -fPIC -flto=auto -fvisibility=hidden -ffreestanding -fno-stack-protector -fno-sanitize=all \
	-U_FORTIFY_SOURCE -ffunction-sections -fasynchronous-unwind-tables -DXXH_VECTOR=XXH_SCALAR -DXXH_FORCE_MEMORY_ACCESS=1 \
	$(if $(findstring aarch64,$(shell $(CC) -dumpmachine)),-mno-outline-atomics)

$(LIB)/libtruedep.so: $(OBJ)/libtruedep.so
	install -D $< $@

$(OBJ)/libtruedep.so: $(SHIM_SOURCES:%.c=$(OBJ)/shim/%.o) src/shim/exports.map
	$(LINK) $(SHIM_FLAGS) -shared -nostdlib -Wl,--version-script=src/shim/exports.map \
		-Wl,-z,defs,-z,initfirst,-z,now,-z,norelro,-z,noseparate-code -o $@ $(filter %.o,$^) -lgcc

$(OBJ)/shim/%.o: %.c | $(OBJ)/checked
	@mkdir -p $(@D)
	$(COMPILE) $(SHIM_FLAGS) -c -o $@ $<

# The compiler may add calls to these after link-time optimization has dropped them.
$(OBJ)/shim/src/shim/strings.o: SHIM_FLAGS += -fno-lto

# What `truedep build` preloads into ninja and make, and the links that run those through it. The
# library names no libc, and so uses the tool's own. It names libdl, which has dlsym() before glibc 2.34.

$(LIB)/libtruedep-tool.so: $(wildcard src/tool_shim/*) src/base/compat.h $(OBJ)/libdl-stub.so
	@mkdir -p $(@D)
	$(LINK) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) -fPIC -fvisibility=hidden -fno-sanitize=all -fno-stack-protector \
		-U_FORTIFY_SOURCE -shared -nostdlib -o $@ $(filter %.c,$^) -Wl,-z,undefs,--no-as-needed $(OBJ)/libdl-stub.so -lgcc

$(OBJ)/libdl-stub.so: | $(OBJ)/checked
	echo | $(CC) -shared -nostdlib -Wl,-soname,libdl.so.2 -o $@ -x c -

$(LIB)/bin/%: | $(BUILD)/bin/truedep
	@mkdir -p $(@D)
	ln -sf ../../../bin/truedep $@

include src/package/package.mk

# Tests. `demo`, `bench`, `test`, `test-quick`, `test-upgrade` and `test-platforms` first install any
# missing Debian packages.

PYTEST = $(PYTHON) -m pytest -q -n auto --strict-markers -p no:cacheprovider
E2E_TESTS := tests/e2e

demo:
	@tests/install-packages src/packages.txt samples/packages.txt
	@$(MAKE) -s all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" samples/demo

test:
	@tests/install-packages src/packages.txt tests/packages.txt
	$(MAKE) -s all test-programs
	$(MAKE) -s unit sanitized fuzz
	$(MAKE) -s e2e
	$(MAKE) -s sanitized-e2e

test-quick:
	@tests/install-packages src/packages.txt tests/packages.txt
	$(MAKE) -s all test-programs
	$(MAKE) -s unit
	$(MAKE) -s e2e E2E_TESTS="-m 'not slow' tests/e2e"

# Installs this tree over the last release, and checks that existing build directories still work.
RELEASED_COMMIT := 50911d1636baf788e5dd19ff73d4d485423d7311
RELEASED_TREE := $(BUILD)/released-$(RELEASED_COMMIT)

test-upgrade: $(RELEASED_TREE)
	@tests/install-packages src/packages.txt tests/packages.txt
	$(MAKE) -s all
	$(MAKE) -s -C $(RELEASED_TREE) BUILD=build all
	TRUEDEP_RELEASED_TREE=$(abspath $(RELEASED_TREE)) $(MAKE) -s e2e E2E_TESTS=tests/e2e/upgrade.py

$(RELEASED_TREE):
	@git cat-file -e '$(RELEASED_COMMIT)^{commit}' 2>/dev/null || { \
		echo "test-upgrade needs commit $(RELEASED_COMMIT), which is not in the git history." \
			"Use a full clone, or run 'git fetch --unshallow'." >&2; false; }
	rm -rf $@.tmp && mkdir -p $@.tmp
	git archive $(RELEASED_COMMIT) | tar -x -C $@.tmp
	mv $@.tmp $@

# PLATFORMS selects a subset of the platforms in tests/platforms/run.
test-platforms:
	@tests/install-packages src/packages.txt tests/platforms/packages.txt
	@$(MAKE) -s all
	+tests/platforms/run $(abspath $(BUILD)) $(PLATFORMS)

test-programs: $(UNIT_TESTS)

$(OBJ)/tests/unit/%: $(OBJ)/tests/unit/%.o $(OBJ)/core.a
	$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

$(OBJ)/tests/unit/strings_test: $(OBJ)/tests/unit/own_strings.o

$(OBJ)/tests/unit/own_strings.o: $(OBJ)/shim/src/shim/strings.o
	objcopy --prefix-symbols=own_ $< $@

unit: $(UNIT_TESTS)
	@set -e; for test in $(UNIT_TESTS); do timeout 600 $$test; done

# A separate build with ASan and UBSan runs the unit tests, the fuzzers and some end-to-end tests.
SANITIZED = $(MAKE) BUILD=$(BUILD)/sanitized CC=clang STATIC=no CPPFLAGS=-DARENA_GUARDED \
	CFLAGS='-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'
FUZZERS := $(patsubst %.c,$(OBJ)/%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_RUNS ?= 10000
SANITIZED_E2E_FILES := $(patsubst %,tests/e2e/test_%.py,audit build build_make cmake_builds errors incremental verify watch why)

sanitized:
	+$(SANITIZED) unit

sanitized-e2e:
	+$(SANITIZED) e2e E2E_TESTS="--sanitized -m 'not slow' $(SANITIZED_E2E_FILES)"

fuzz: | sanitized
	+$(SANITIZED) $(FUZZERS:$(BUILD)/%=$(BUILD)/sanitized/%.passed)

$(OBJ)/tests/fuzz/%_fuzz: $(OBJ)/tests/fuzz/%_fuzz.o $(OBJ)/core.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

# The target is never created, so the fuzzer always runs. Failing inputs stay in the build directory.
$(OBJ)/tests/fuzz/%_fuzz.passed: $(OBJ)/tests/fuzz/%_fuzz
	@rm -rf $<.corpus && mkdir $<.corpus
	@$< -seed=1 -runs=$(FUZZ_RUNS) -timeout=60 -artifact_prefix=$<. $<.corpus tests/fuzz/seeds/$* 2>$<.log || \
		{ tail -n 40 $<.log; false; }
	@echo "fuzzed $*: $$(tail -n 1 $<.log)"

bench:
	@tests/install-packages src/packages.txt tests/packages.txt tests/bench/packages.txt
	@$(MAKE) -s all
	TRUEDEP=$(abspath $(BUILD))/bin/truedep $(PYTHON) tests/bench/bench.py $(WORK)

e2e: all
	TRUEDEP=$(abspath $(BUILD))/bin/truedep $(PYTEST) $(E2E_TESTS)

clean:
	$(RM) -r $(BUILD)

-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)
