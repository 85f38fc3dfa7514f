# make          builds build/structd
# make run      installs what is missing, builds and starts the server (ARGS="--listen ...")
# make test     installs what is missing and runs the tests under the sanitizers
# make lint     the direction of includes, clang-format and clang-tidy (FILES="..." for some)
# make format   rewrites the sources in the project's format

MAKEFLAGS += --no-builtin-rules --no-print-directory
JOBS ?= $(shell nproc)
.DELETE_ON_ERROR:
.SECONDARY:

# Each flavour of the build has its own flags, and its own folder under build/.
FLAVOURS := release asan tsan slabs fuzz
# GCC clears a struct of a hundred bytes with x86's `rep stos`, which is slow to start.
NO_REP_STOS := $(shell $(CC) -mstringop-strategy=libcall -E -xc /dev/null >/dev/null 2>&1 && \
                       echo -mstringop-strategy=libcall)
# A fused multiply-add rounds differently, and a log must replay the same on any processor.
release_FLAGS := -O2 -g -flto=auto -fno-plt -fno-math-errno -ffp-contract=off $(NO_REP_STOS)
asan_FLAGS := -O1 -g1 -fPIC -fsanitize=address,undefined -fno-sanitize-recover=all
tsan_FLAGS := -O1 -g1 -fPIC -fsanitize=thread
# The sanitizers above replace the allocator. This flavour tests the one that ships.
slabs_FLAGS := -O1 -g1 -fPIC
slabs_ALLOCATOR := -Wl,--no-as-needed -ljemalloc
# Clang does not define the macro by which base/memory.c leaves allocation to the sanitizer.
fuzz_FLAGS := $(asan_FLAGS) -fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__

LANGUAGE := -std=gnu11 -D_GNU_SOURCE -pthread -Isrc -I. -isystem /usr/include/lua5.1
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
            -Wno-unused-parameter -Wno-missing-field-initializers $(if $(CI),-Werror)
LIBRARIES := -pthread -Wl,--as-needed -lmicrohttpd -ljansson -lnettle -lgnutls -ljwt-gnutls -lpcre2-8 -lz \
             -llua5.1-cjson -llua5.1-bitop -llua5.1 -lm

SOURCES := $(filter-out api/cli/main.c,$(sort $(shell find src api -name '*.c')))
objects = $(patsubst %.c,build/$(1)/%.o,$(2))

.PHONY: all run lint format clean
all:
	@scripts/packages check build
	@$(MAKE) -j$(JOBS) build/structd

run:
	@scripts/packages install build
	@$(MAKE) all
	@exec build/structd $(ARGS)

build/structd: $(call objects,release,api/cli/main.c $(SOURCES))
	@echo "  LINK $@"
	@$(CC) $(release_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ljemalloc $(LIBRARIES)

define compile_rule
build/$(1)/%.o: %.c
	@mkdir -p $$(@D)
	@echo "  CC   $$@"
	@$$(CC) $$(LANGUAGE) $$(WARNINGS) $$($(1)_FLAGS) $$(CPPFLAGS) $$(CFLAGS) -MMD -MP -c -o $$@ $$<
endef
$(foreach flavour,$(FLAVOURS),$(eval $(call compile_rule,$(flavour))))

$(foreach flavour,$(FLAVOURS),build/$(flavour)/api/rest/openapi.o): openapi.yaml build/openapi.json
$(FLAVOURS:%=build/%/api/backend/upstream/unit_script.o): $(wildcard api/backend/upstream/lua/*)

FILES = $(sort $(shell find src api tests -name node_modules -prune -o \
                   \( -name '*.[ch]' -o -name '*.cc' \) -print))

lint:
	@scripts/check-includes $(filter src/% api/%,$(FILES)) </dev/null
	@clang-format --dry-run --Werror $(FILES)
	@printf '%s\n' $(filter %.c,$(FILES)) | \
	    xargs -P$(JOBS) -I{} clang-tidy --quiet {} -- $(LANGUAGE) -fno-caret-diagnostics
	@$(foreach file,$(filter %.cc,$(FILES)),\
	    clang-tidy --quiet $(file) -- $(CXX_LANGUAGE) -fno-caret-diagnostics &&) true

format:
	@clang-format -i $(FILES)

clean:
	rm -rf build

include $(wildcard mk/*.mk)
-include $(shell find $(addprefix build/,$(FLAVOURS)) -name '*.d' 2>/dev/null)
