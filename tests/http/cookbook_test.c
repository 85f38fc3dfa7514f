// Runs the commands in docs/cookbook.md and compares what they print with what the page shows.
//
// Each "## " section is one test, on a new server. In a ```console block a command begins with
// "$ ", and goes on while a quote is open or its line ends in a backslash. Each has a shell of its
// own. "sleep N" moves the server's clock instead, and … in the output stands for any text.
#include <stdio.h>

#include "base/glob.h"
#include "base/number.h"
#include "tests/support/http.h"

#define MOST_RECIPES 64
#define SHOWN_ADDRESS "localhost:7380"
#define ELLIPSIS "…"

struct recipe {
    struct slice text;
    struct http *http;
};

static void read_all(FILE *file, struct buffer *text) {
    for (size_t got; (got = fread(buffer_reserve(text, BUFSIZ), 1, BUFSIZ, file));)
        text->len += got;
}

static bool take_prefix(struct slice *text, struct slice prefix) {
    if (!slice_starts_with(*text, prefix))
        return false;
    *text = slice_skip(*text, prefix.len);
    return true;
}

// Takes the lines before the first that begins with `start`, or all of them.
static struct slice take_until(struct slice *text, struct slice start) {
    struct slice rest = *text;
    while (rest.len && !slice_starts_with(rest, start))
        slice_split(&rest, '\n');
    struct slice taken = slice_head(*text, text->len - rest.len);
    *text = slice_skip(*text, taken.len);
    return taken;
}

static struct slice take_command(struct slice *block) {
    size_t len = 0;
    for (bool quoted = false; len < block->len; len++) {
        quoted ^= block->data[len] == '\'';
        if (block->data[len] == '\n' && !quoted && block->data[len - 1] != '\\')
            break;
    }
    struct slice command = slice_head(*block, len);
    *block = slice_skip(*block, MIN(len + 1, block->len));
    return command;
}

static void run(struct http *http, struct slice command, struct buffer *output) {
    struct buffer script = {0};
    // A recipe's loop must not outlive a test that is killed.
    buffer_printf(&script, "curl() { kill -0 $PPID || kill $$; "
                           "command curl -q -sS --noproxy '*' --max-time 60 \"$@\"; }\n");
    while (command.len) {
        if (take_prefix(&command, SLICE(SHOWN_ADDRESS))) {
            buffer_printf(&script, "127.0.0.1:%d", http->port);
        } else {
            buffer_append_byte(&script, command.data[0]);
            command = slice_skip(command, 1);
        }
    }
    buffer_append_byte(&script, '\0');
    FILE *shell = popen(script.data, "re");
    assert_non_null(shell);
    read_all(shell, output);
    pclose(shell);
    buffer_free(&script);
}

static bool is_as_shown(struct slice shown, struct slice output) {
    struct buffer pattern = {0};
    while (shown.len) {
        if (take_prefix(&shown, SLICE(ELLIPSIS))) {
            buffer_append_byte(&pattern, '*');
        } else {
            buffer_printf(&pattern, "\\%c", shown.data[0]);
            shown = slice_skip(shown, 1);
        }
    }
    bool matches = glob_match(buffer_slice(&pattern), output);
    buffer_free(&pattern);
    return matches;
}

static void check_command(struct http *http, struct slice command, struct slice shown) {
    struct slice argument = command;
    double seconds;
    if (take_prefix(&argument, SLICE("sleep ")) && number_parse_double(argument, &seconds)) {
        http_pass_time(http, (int64_t)(seconds * 1000) + 1);
        return;
    }
    struct buffer output = {0};
    run(http, command, &output);
    if (!is_as_shown(shown, buffer_slice(&output)))
        fail_msg("$ %.*s\nThe page shows:\n%.*sIt printed:\n%.*s", SLICE_ARGS(command),
                 SLICE_ARGS(shown), SLICE_ARGS(buffer_slice(&output)));
    buffer_free(&output);
}

static void recipe_works_as_shown(void **state) {
    struct recipe *recipe = *state;
    size_t commands = 0;
    for (struct slice text = recipe->text; text.len;) {
        take_until(&text, SLICE("```console\n"));
        take_prefix(&text, SLICE("```console\n"));
        struct slice block = take_until(&text, SLICE("```"));
        for (; take_prefix(&block, SLICE("$ ")); commands++) {
            struct slice command = take_command(&block);
            check_command(recipe->http, command, take_until(&block, SLICE("$ ")));
        }
        assert_slice_is(block, "");
    }
    assert_true(commands > 0);
}

static int start_server(void **state) {
    ((struct recipe *)*state)->http = http_open(http_config());
    return 0;
}

static int stop_server(void **state) {
    http_close(((struct recipe *)*state)->http);
    return 0;
}

int main(void) {
    static struct buffer page;
    static struct arena names;
    static struct recipe recipes[MOST_RECIPES];
    static struct CMUnitTest tests[MOST_RECIPES];
    FILE *file = fopen("docs/cookbook.md", "re");
    if (!file)
        notice_fatal("cannot open docs/cookbook.md");
    read_all(file, &page);
    fclose(file);

    struct slice text = buffer_slice(&page);
    size_t count = 0;
    for (take_until(&text, SLICE("## ")); take_prefix(&text, SLICE("## ")); count++) {
        if (count == MOST_RECIPES)
            notice_fatal("the cookbook has more than %d sections", MOST_RECIPES);
        struct slice title = slice_split(&text, '\n');
        recipes[count].text = take_until(&text, SLICE("## "));
        tests[count] =
            (struct CMUnitTest){arena_printf(&names, "recipe: %.*s", SLICE_ARGS(title)).data,
                                recipe_works_as_shown, start_server, stop_server, &recipes[count]};
    }
    return _cmocka_run_group_tests("cookbook", tests, count, NULL, NULL) || !count;
}
