# `make soak` runs mixed traffic against a full server: the release build to see memory level off,
# then the sanitizers' builds for leaks and races. `make soak-sanitized` is the second part alone.

SOAK_SECONDS ?= 120
SANITIZED_SOAK_SECONDS ?= 30
SOAK_SOURCES := tests/soak/soak.c tests/bench/request.c tests/support/process.c \
                tests/support/resp_client.c src/protocol/resp_writer.c src/protocol/reply.c \
                $(filter src/base/%,$(SOURCES))

build/soak: $(call objects,release,$(SOAK_SOURCES))
	@echo "  LINK $@"
	@$(CC) $(release_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ljemalloc $(LIBRARIES)

.PHONY: soak soak-sanitized
soak:
	@scripts/packages install build test
	@$(MAKE) -j$(JOBS) build/soak build/structd
	@build/soak build/structd $(SOAK_SECONDS) level
	@$(MAKE) soak-sanitized

# scripts/run-tests explains the options.
soak-sanitized:
	@$(MAKE) -j$(JOBS) build/soak build/asan/structd build/tsan/structd
	@setarch -R build/soak build/asan/structd $(SANITIZED_SOAK_SECONDS)
	@TSAN_OPTIONS='halt_on_error=1 detect_deadlocks=0' \
	    setarch -R build/soak build/tsan/structd $(SANITIZED_SOAK_SECONDS)
