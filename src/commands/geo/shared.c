#include "commands/geo/shared.h"

#include <math.h>

bool argument_point(struct call *call, size_t index, struct geo_point *point) {
    if (!argument_double(call, index, NULL, &point->longitude) ||
        !argument_double(call, index + 1, NULL, &point->latitude))
        return false;
    if (geo_is_valid(*point))
        return true;
    return reply_error(call->reply, "ERR invalid longitude,latitude pair %f,%f", point->longitude,
                       point->latitude);
}

bool argument_unit(struct call *call, size_t index, double *metres) {
    static const struct {
        const char *name;
        double metres;
    } units[] = {{"m", 1}, {"km", 1000}, {"ft", 0.3048}, {"mi", 1609.34}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *metres = units[i].metres;
        if (argument_is(call, index, units[i].name))
            return true;
    }
    return call_fail(call, "ERR unsupported unit provided. please use M, KM, FT, MI");
}

void reply_point(struct reply *reply, struct geo_point point) {
    reply_array(reply, 2);
    reply_double(reply, point.longitude);
    reply_double(reply, point.latitude);
}

void reply_distance(struct reply *reply, double distance) {
    char text[2 * NUMBER_TEXT_MAX];
    int64_t scaled = llrint(distance * 10000);
    size_t whole = number_format_integer(scaled / 10000, text).len;
    // Adding 10000 keeps the fraction's leading zeros. The decimal point then overwrites that 1.
    size_t fraction = number_format_integer(10000 + scaled % 10000, text + whole).len;
    text[whole] = '.';
    reply_bytes(reply, (struct slice){text, whole + fraction});
}
