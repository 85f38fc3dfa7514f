# `make bench` measures structd beside its peers. ROWS="memory zset" picks the rows whose family or
# name contains one of the words. The peers are REDIS8_SERVER and VALKEY_SERVER; if one is not set,
# micromamba fetches it from conda-forge into build/.

BENCH_SOURCES := $(sort $(shell find tests/bench -name '*.c')) \
                 $(addprefix tests/support/,process.c resp_client.c clusters.c) \
                 $(filter src/%,$(SOURCES))

build/bench: $(call objects,release,$(BENCH_SOURCES))
	@echo "  LINK $@"
	@$(CC) $(release_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ljemalloc $(LIBRARIES)

.PHONY: bench
bench:
	@scripts/packages install build bench
	@$(MAKE) -j$(JOBS) build/structd build/bench
	@REDIS8_SERVER=$$(scripts/peer redis) VALKEY_SERVER=$$(scripts/peer valkey) build/bench $(ROWS)
