# Every tests/**/*_test.c is a cmocka program, run under ASan and UBSan. One whose name ends in
# threads_test.c also runs under TSan, and those of tests/commands/ also on the allocator that ships.
# `make check T=number` runs those whose path contains a word.

TEST_SOURCES := $(sort $(shell find tests -name node_modules -prune -o -name '*_test.c' -print))
SUPPORT_SOURCES := $(sort $(shell find tests/support -name '*.c'))
# Each program of tests/http/ is built a second time, to run against an upstream Redis.
UPSTREAM_TESTS := $(patsubst tests/http/%.c,build/asan/tests/upstream/routes/%, \
                      $(filter tests/http/%,$(TEST_SOURCES)))
TEST_PROGRAMS := $(TEST_SOURCES:%.c=build/asan/%) $(UPSTREAM_TESTS) \
                 $(patsubst %.c,build/tsan/%,$(filter %threads_test.c,$(TEST_SOURCES))) \
                 $(patsubst %.c,build/slabs/%,$(filter tests/commands/%,$(TEST_SOURCES)))
CHOSEN_TESTS = $(strip $(foreach program,$(TEST_PROGRAMS), \
                   $(if $(strip $(foreach word,$(T),$(findstring $(word),$(program)))),$(program))))

# The server is one shared library here, so that a test program links in an instant.
define test_rules
build/$(1)/libstructd.so: $(call objects,$(1),$(SOURCES))
	@$$(CC) $$($(1)_FLAGS) -shared -Wl,-soname,libstructd.so -o $$@ $$^ $$(LIBRARIES)

build/$(1)/libsupport.a: $(call objects,$(1),$(SUPPORT_SOURCES))
	@rm -f $$@ && $$(AR) qcs $$@ $$^

build/$(1)/structd: build/$(1)/api/cli/main.o | build/$(1)/libstructd.so
	@$$(CC) $$($(1)_FLAGS) -o $$@ $$^ $$| -Wl,-rpath,$(CURDIR)/build/$(1) \
	    $$($(1)_ALLOCATOR) $$(LIBRARIES)

build/$(1)/%_test: build/$(1)/%_test.o build/$(1)/libsupport.a | build/$(1)/libstructd.so
	@$$(CC) $$($(1)_FLAGS) -o $$@ $$^ build/$(1)/libstructd.so -Wl,-rpath,$(CURDIR)/build/$(1) \
	    $$($(1)_ALLOCATOR) $$(LIBRARIES) -lcmocka -lyaml
endef
$(foreach flavour,asan tsan slabs,$(eval $(call test_rules,$(flavour))))

$(UPSTREAM_TESTS): build/asan/tests/upstream/routes/%: build/asan/tests/http/%.o \
        build/asan/tests/upstream/routes.o build/asan/libsupport.a \
        | build/asan/libstructd.so build/clock_shim.so
	@mkdir -p $(@D)
	@$(CC) $(asan_FLAGS) -o $@ $^ build/asan/libstructd.so -Wl,-rpath,$(CURDIR)/build/asan \
	    -Wl,--wrap=_cmocka_run_group_tests $(LIBRARIES) -lcmocka -lyaml

build/clock_shim.so: tests/upstream/clock_shim.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -shared -fPIC -o $@ $<

# What tests/memory/ measures is the server, so those programs need no sanitizer themselves.
TEST_PROGRAMS := $(patsubst build/asan/tests/memory/%,build/slabs/tests/memory/%,$(TEST_PROGRAMS))
$(filter build/slabs/tests/memory/%,$(TEST_PROGRAMS)): | build/slabs/structd

TEST_SERVER := build/asan/structd

.PHONY: test test-peers check
test:
	@scripts/packages install build test
	@$(MAKE) -j$(JOBS) $(TEST_SERVER) $(TEST_PROGRAMS)
	@scripts/run-tests $(JOBS) $(TEST_PROGRAMS)

# The tests that do more when they are given newer servers or outside data: see docs/architecture.md.
test-peers:
	@$(MAKE) check T="differential/ upstream/ transfer/ commands/script json_conformance geo_search"

check:
	@test -n "$(CHOSEN_TESTS)" || { echo "No test's path contains T='$(T)'." >&2; exit 1; }
	@$(MAKE) -s -j$(JOBS) $(TEST_SERVER) $(CHOSEN_TESTS)
	@scripts/run-tests $(JOBS) $(CHOSEN_TESTS)
