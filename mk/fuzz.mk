# libFuzzer, on each parser in tests/fuzz/targets. Inputs are kept in build/fuzz/corpus, and one that
# fails in build/fuzz/findings: give its path to the target's program to see the failure again.
#   make fuzz         two minutes each (FUZZ_SECONDS=600, T=word for some)
#   make fuzz-check   a few seconds each, from the seeds alone and with a fixed seed

build/fuzz/%: CC := clang

FUZZ_SECONDS := 120
FUZZ_SUPPORT := $(wildcard tests/fuzz/*.c tests/support/*.c tests/support/examples/*.c)
FUZZ_TARGETS = $(basename $(notdir $(wildcard tests/fuzz/targets/*$(T)*.c)))
FUZZERS = $(FUZZ_TARGETS:%=build/fuzz/%_fuzzer)

build/fuzz/libstructd.so: $(call objects,fuzz,$(SOURCES))
	@$(CC) -shared -Wl,-soname,libstructd.so -o $@ $^ $(LIBRARIES)

build/fuzz/libsupport.a: $(call objects,fuzz,$(FUZZ_SUPPORT))
	@rm -f $@ && $(AR) qcs $@ $^

build/fuzz/%_fuzzer: build/fuzz/tests/fuzz/targets/%.o build/fuzz/libsupport.a | build/fuzz/libstructd.so
	@$(CC) $(fuzz_FLAGS) -fsanitize=fuzzer -o $@ $^ $| -Wl,-rpath,$(CURDIR)/build/fuzz \
	    $(LIBRARIES) -lcmocka -lyaml

.PHONY: fuzz fuzz-check fuzzers
fuzzers:
	@scripts/packages install build test fuzz
	@$(MAKE) -s -j$(JOBS) $(FUZZERS)

fuzz: fuzzers
	@tests/fuzz/run "$(FUZZ_TARGETS)" -max_total_time=$(FUZZ_SECONDS)

fuzz-check: fuzzers
	@rm -rf build/fuzz/corpus
	@tests/fuzz/run "$(FUZZ_TARGETS)" -seed=1 -runs=20000 -max_total_time=8
