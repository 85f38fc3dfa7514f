#include "tests/support/test.h"

#include "api/auth/ticket_cache.h"
#include "base/memory.h"

static const char tokens, reloaded_tokens;

static void a_verdict_holds_for_its_text_its_tokens_and_its_time(void **state) {
    struct ticket_cache *cache = ticket_cache_new();
    struct arena arena = {0};
    char glob[] = "room:*";
    struct ticket ticket = {.read = {SLICE_LIST(slice_of(glob))}, .expires = 200};
    ticket_cache_add(cache, (struct ticket_query){SLICE("a.b.c"), &tokens, 100},
                     &(struct access){.scoped = true, .ticket = &ticket});
    glob[0] = 'X';

    const struct ticket_query misses[] = {{SLICE("a.b.d"), &tokens, 100},
                                          {SLICE("a.b.c"), &reloaded_tokens, 100},
                                          {SLICE("a.b.c"), &tokens, 99},
                                          {SLICE("a.b.c"), &tokens, 200}};
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        assert_null(ticket_cache_find(cache, misses[i], &arena));
    const struct access *found =
        ticket_cache_find(cache, (struct ticket_query){SLICE("a.b.c"), &tokens, 199}, &arena);
    ticket_cache_free(cache);
    assert_true(found && found->scoped && !found->ticket->subject.data);
    assert_slice_is(found->ticket->read.items[0], "room:*");
    arena_free(&arena);
}

static void any_number_of_tickets_take_bounded_memory_and_keep_their_own_rights(void **state) {
    struct ticket_cache *cache = ticket_cache_new();
    struct arena arena = {0};
    size_t before = memory_scratch(), kept = 0, count = 10000;
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++, arena_reset(&arena)) {
            struct ticket_query query = {arena_printf(&arena, "%01000zu", i), &tokens};
            struct ticket ticket = {.subject = arena_integer(&arena, (int64_t)i), .expires = 1};
            const struct access *found = ticket_cache_find(cache, query, &arena);
            assert_true(!found || (pass && slice_equal(found->ticket->subject, ticket.subject)));
            kept += found != NULL;
            if (!pass)
                ticket_cache_add(cache, query, &(struct access){.ticket = &ticket});
        }
    }
    assert_in_range(kept, count / 20, count / 2);
    assert_in_range(memory_scratch() - before, 3 * MIB, 5 * MIB);
    arena_free(&arena);
    ticket_cache_free(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_verdict_holds_for_its_text_its_tokens_and_its_time),
        cmocka_unit_test(any_number_of_tickets_take_bounded_memory_and_keep_their_own_rights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
