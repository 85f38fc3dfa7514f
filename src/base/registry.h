// Tables that the linker assembles, so that a command or a route is declared in one place: the
// file that implements it. The order of the items is unspecified.
#pragma once

#define REGISTRY_ADD(registry, object)                                                             \
    static const void *const registry##_##object                                                   \
        __attribute__((used, section("registry_" #registry))) = &(object)

#define REGISTRY_DECLARE(registry)                                                                 \
    extern const void *const __start_registry_##registry[] __attribute__((weak));                  \
    extern const void *const __stop_registry_##registry[] __attribute__((weak))

// `*slot` is each registered object in turn.
#define REGISTRY_FOREACH(slot, registry)                                                           \
    for (const void *const *(slot) = __start_registry_##registry;                                  \
         (slot) != __stop_registry_##registry; (slot)++)
