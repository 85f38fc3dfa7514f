#include "api/config/setting.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"

const char *setting_text(const char *text, void *value) {
    *(const char **)value = text;
    return *text ? NULL : "some text";
}

const char *setting_listed(const char *text, void *value) {
    struct setting_list *list = value;
    if (list->count == COUNT_OF(list->items))
        return "given fewer times, with commas between the values";
    return setting_text(text, &list->items[list->count++]);
}

const char *setting_switch(const char *text, void *value) {
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (slice_is(slice_of(text), words[i])) {
            *(bool *)value = i % 2;
            return NULL;
        }
    }
    return "true or false";
}

const char *setting_count(const char *text, void *value) {
    int64_t count;
    if (!number_parse_integer(slice_of(text), &count) || count < 1)
        return "a whole number above 0";
    *(size_t *)value = (size_t)count;
    return NULL;
}

const char *setting_size(const char *text, void *value) {
    static const char prefixes[] = "kmgt";
    char *unit;
    double bytes = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, tolower(*unit)) : NULL;
    if (prefix) {
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
        unit += tolower(unit[1]) == 'i' ? 2 : 1;
    }
    unit += tolower(*unit) == 'b';
    if (*unit || !isdigit(*text) || !(bytes >= 1 && bytes < 0x1p62))
        return "a number of bytes, or a size like 512MB";
    *(size_t *)value = (size_t)bytes;
    return NULL;
}
