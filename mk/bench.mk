# `make bench` measures structd beside its peers. ROWS="memory zset" picks the rows whose family or
# name contains one of the words. The peers are REDIS8_SERVER and VALKEY_SERVER; if one is not set,
# micromamba fetches it from conda-forge into build/.

BENCH_SOURCES := $(sort $(shell find tests/bench -name '*.c')) \
                 $(addprefix tests/support/,process.c resp_client.c clusters.c) \
                 $(filter src/%,$(SOURCES))

CXX_LANGUAGE := -std=c++17 -I.

# hnswlib is all headers, and uses only the vector instructions that it is compiled for.
build/hnswlib_peer.o: tests/bench/hnswlib_peer.cc tests/bench/hnswlib_peer.h
	@mkdir -p $(@D)
	@echo "  CXX  $@"
	@$(CXX) $(CXX_LANGUAGE) -Wall -Wextra -O3 -march=native -DNDEBUG -c -o $@ $<

build/bench: $(call objects,release,$(BENCH_SOURCES)) build/hnswlib_peer.o
	@echo "  LINK $@"
	@$(CC) $(release_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ljemalloc -lstdc++ $(LIBRARIES)

# Only the queue rows need npm's packages, for BullMQ. A whole run must not find that out halfway.
.PHONY: bench
bench:
	@scripts/packages install build bench
	@$(MAKE) -j$(JOBS) build/structd build/bench $(if $(ROWS),,$(NODE_TOOLS))
	@REDIS8_SERVER=$$(scripts/peer redis) VALKEY_SERVER=$$(scripts/peer valkey) build/bench $(ROWS)
