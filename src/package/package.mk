# The CMake package, the manual and the completion; and installing, the tarball and the .deb.

PREFIX ?= /usr/local
RELEASE := truedep-$(VERSION)

CMAKE_FILES := $(patsubst cmake/%,lib/cmake/Truedep/%,$(wildcard cmake/*.cmake) cmake/TruedepConfigVersion.cmake)
DATA_FILES := $(CMAKE_FILES) share/man/man1/truedep.1 share/bash-completion/completions/truedep
OWN_DIRECTORIES := lib/truedep lib/cmake/Truedep
DIST_FILES := $(wildcard CHANGELOG LICENSE Makefile README.md cmake docs samples src tests \
	.ci .clang-format .clang-tidy .flake8 .gitignore)

.PHONY: cmake-package install uninstall dist deb

all: $(DATA_FILES:%=$(BUILD)/%)

# All that FetchContent needs.
cmake-package: $(BUILD)/bin/truedep $(LIB)/libtruedep.so $(CMAKE_FILES:%=$(BUILD)/%)

$(BUILD)/lib/cmake/Truedep/%.cmake: cmake/%.cmake
	install -D -m 644 $< $@

$(BUILD)/lib/cmake/Truedep/%.cmake: cmake/%.cmake.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< > $@

$(BUILD)/share/man/man1/truedep.1: src/package/truedep.1.in src/package/make-manual $(BUILD)/bin/truedep
	@mkdir -p $(@D)
	src/package/make-manual $(BUILD)/bin/truedep $(VERSION) < $< > $@

$(BUILD)/share/bash-completion/completions/truedep: src/package/completion.bash
	install -D -m 644 $< $@

# Through the environment, a path may hold any character.
install uninstall: export DESTINATION = $(DESTDIR)$(PREFIX)

install: all
	install -D -m 755 -t "$$DESTINATION/bin" $(BUILD)/bin/truedep
	install -D -m 755 -t "$$DESTINATION/lib/truedep" $(LIB)/*.so $(LIB)/truedep-watch
	cp -RPf $(LIB)/bin "$$DESTINATION/lib/truedep"
	for file in $(DATA_FILES); do install -D -m 644 $(BUILD)/$$file "$$DESTINATION/$$file" || exit; done

uninstall:
	for file in bin/truedep $(DATA_FILES); do $(RM) "$$DESTINATION/$$file" || exit; done
	for directory in $(OWN_DIRECTORIES); do $(RM) -r "$$DESTINATION/$$directory" || exit; done

# A checkout gives its tracked files; an unpacked tarball has no others.
dist:
	@mkdir -p $(OBJ)
	if [ -e .git ]; then git ls-files -z $(DIST_FILES); \
	else find $(DIST_FILES) -name __pycache__ -prune -o ! -type d -print0; fi > $(OBJ)/dist-files
	LC_ALL=C sort -z $(OBJ)/dist-files | tar --null -T - --transform 's,^,$(RELEASE)/,S' \
		--owner=0 --group=0 --numeric-owner --mode=go=rX $(SOURCE_DATE_EPOCH:%=--mtime=@%) \
		-czf $(BUILD)/$(RELEASE).tar.gz

deb: all
	$(RM) -r $(OBJ)/deb
	$(MAKE) -s install DESTDIR=$(OBJ)/deb/debian/truedep PREFIX=/usr
	src/package/make-deb $(OBJ)/deb $(VERSION) $(BUILD)
