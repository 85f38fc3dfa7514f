// The dashboard's files, from the bundle that mk/web.mk packs.
#include "api/rest/precondition.h"
#include "base/embed.h"

EMBED_FILE(web_bundle, "build/web.bundle")

#define ASSETS "/assets/"

// Only our own files run, no string can become markup, and no other page may frame this one.
#define CONTENT_SECURITY_POLICY                                                                    \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

static const struct {
    const char *extension, *content_type;
} file_kinds[] = {
    {"html", "text/html; charset=utf-8"},
    {"css", "text/css; charset=utf-8"},
    {"js", "text/javascript; charset=utf-8"},
    {"json", "application/json; charset=utf-8"},
    {"svg", "image/svg+xml"},
};

static const char *content_type_of(struct slice name) {
    struct slice extension = name;
    while (name.data)
        extension = slice_split(&name, '.');
    for (size_t i = 0; i < COUNT_OF(file_kinds); i++)
        if (slice_is(extension, file_kinds[i].extension))
            return file_kinds[i].content_type;
    return "application/octet-stream";
}

// `data` is NULL if there is no such file.
static struct slice find_file(struct slice wanted) {
    for (struct slice rest = web_bundle(); rest.len;) {
        struct slice name = slice_split(&rest, '\0'), text = slice_split(&rest, '\0');
        if (slice_equal(name, wanted))
            return text;
    }
    return (struct slice){0};
}

static void answer_file(struct request *request, struct slice name) {
    struct slice text = find_file(name);
    if (!text.data) {
        request_fail(request, PROBLEM_NOT_FOUND, "The dashboard has no such file.");
        return;
    }
    // Names stay the same from one version to the next, so a browser must ask each time.
    request->cache_control = "no-cache";
    request->content_type = content_type_of(name);
    request_add_header(request, "Content-Security-Policy", CONTENT_SECURITY_POLICY);
    request_add_header(request, "X-Content-Type-Options", "nosniff");
    if (precondition_tag(request, text))
        request->raw = text;
}

static void shape_page(struct request *request, struct reply_reader *reply) {
    answer_file(request, SLICE("index.html"));
}

static void shape_asset(struct request *request, struct reply_reader *reply) {
    answer_file(request, slice_skip(request->path, strlen(ASSETS)));
}

// Unknown query parameters are ignored, since links often carry tracking ones.
#define STATIC_FILE (ROUTE_PUBLIC | ROUTE_NO_BATCH | ROUTE_OWN_QUERY | ROUTE_OWN_REPLY)

static const struct route dashboard_routes[] = {
    {GET, "/", TYPE_NONE, STATIC_FILE, NULL, shape_page},
    {GET, ASSETS "{file...}", TYPE_NONE, STATIC_FILE, NULL, shape_asset},
};

REGISTER_ROUTES(dashboard_routes);
