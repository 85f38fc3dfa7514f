#include "base/number.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"

#define LONGEST_DOUBLE_TEXT (5 * KIB)
#define LONGEST_EXACT_DIGITS 15 // any integer this long is a double

static const uint64_t powers_of_ten[] = {1,
                                         10,
                                         100,
                                         1000,
                                         10000,
                                         100000,
                                         1000000,
                                         10000000,
                                         100000000,
                                         1000000000,
                                         10000000000,
                                         100000000000,
                                         1000000000000,
                                         10000000000000,
                                         100000000000000,
                                         1000000000000000,
                                         10000000000000000,
                                         100000000000000000,
                                         1000000000000000000,
                                         10000000000000000000U};

bool number_parse_integer(struct slice text, int64_t *value) {
    bool negative = text.len && text.data[0] == '-';
    size_t digits = text.len - negative;
    if (digits == 0 || digits > 19 || (text.data[negative] == '0' && text.len > 1))
        return false;
    uint64_t magnitude = 0;
    for (size_t i = negative; i < text.len; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit > 9)
            return false;
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

bool number_parse_unsigned(struct slice text, uint64_t *value) {
    bool valid = text.len;
    *value = 0;
    for (size_t i = 0; valid && i < text.len; i++) {
        unsigned digit = (unsigned)text.data[i] - '0';
        valid = digit <= 9 && !__builtin_mul_overflow(*value, 10, value) &&
                !__builtin_add_overflow(*value, digit, value);
    }
    return valid;
}

bool number_is_huge_integer(struct slice text) {
    struct slice digits = slice_skip(text, slice_starts_with(text, SLICE("-")));
    for (size_t i = 0; i < digits.len; i++)
        if (!isdigit((uint8_t)digits.data[i]))
            return false;
    return digits.len && digits.data[0] != '0' && !number_parse_integer(text, &(int64_t){0});
}

// Digits with at most one point: two exact doubles and one correctly rounded division.
static bool parse_short_decimal(struct slice text, double *value) {
    bool negative = text.data[0] == '-';
    if (text.len - negative > LONGEST_EXACT_DIGITS || !isdigit((uint8_t)text.data[text.len - 1]))
        return false;
    uint64_t digits = 0;
    size_t decimals = 0;
    for (size_t i = negative; i < text.len; i++) {
        unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';
        if (digit <= 9)
            digits = digits * 10 + digit;
        else if (text.data[i] == '.' && !decimals)
            decimals = text.len - i - 1;
        else
            return false;
    }
    double magnitude = (double)digits / (double)powers_of_ten[decimals];
    *value = negative ? -magnitude : magnitude;
    return true;
}

__attribute__((noinline)) bool number_parse_double(struct slice text, double *value) {
    if (text.len == 0 || text.len >= LONGEST_DOUBLE_TEXT)
        return false;
    if (parse_short_decimal(text, value))
        return true;
    char terminated[LONGEST_DOUBLE_TEXT];
    *slice_copy_to(terminated, text) = '\0';
    char *end;
    errno = 0;
    *value = strtod(terminated, &end);
    bool out_of_range = errno == ERANGE && (isinf(*value) || *value == 0);
    return end == terminated + text.len && !isspace((unsigned char)text.data[0]) && !out_of_range &&
           !isnan(*value);
}

static int count_digits(uint64_t value) {
    int guess = ((64 - __builtin_clzll(value | 1)) * 1233) >> 12; // 1233 / 4096 is log10(2)
    return guess + ((value | 1) >= powers_of_ten[guess]);
}

// Writes the last `count` digits of `value`, zero-padded, and returns their end.
static char *write_digits(char *text, uint64_t value, int count) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    int left = count;
    for (; left >= 2; left -= 2, value /= 100)
        memcpy(text + left - 2, pairs + value % 100 * 2, 2);
    if (left)
        text[0] = (char)('0' + value % 10);
    return text + count;
}

// Splits a number below 10^8 into halves, quarters and then digits, each in its own part of a word.
static inline uint64_t spread_digits(uint32_t value) {
    uint64_t halves = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007f0000007f; // 10486 / 2^20 is 1 / 100
    uint64_t quarters = hundreds | (halves - 100 * hundreds) << 16;
    uint64_t tens = (quarters * 103 >> 10) & 0x000f000f000f000f; // 103 / 2^10 is 1 / 10
    return tens | (quarters - 10 * tens) << 8;
}

// Always writes eight bytes, which may be more than the digits.
static inline char *write_whole(char *text, uint64_t value) {
    int count = count_digits(value);
    if (UNLIKELY(count > 8))
        return write_digits(text, value, count);
    uint64_t word =
        htole64((spread_digits((uint32_t)value) | 0x3030303030303030) >> 8 * (8 - count));
    memcpy(text, &word, sizeof word);
    return text + count;
}

static struct slice written(const char *text, const char *end) {
    return (struct slice){text, (size_t)(end - text)};
}

struct slice number_format_unsigned(uint64_t value, char text[static NUMBER_TEXT_MAX]) {
    return written(text, write_whole(text, value));
}

struct slice number_format_integer(int64_t value, char text[static NUMBER_TEXT_MAX]) {
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    text[0] = '-';
    return written(text, write_whole(text + (value < 0), magnitude));
}

// digits * 10^exponent
struct decimal {
    uint64_t digits;
    int exponent;
};

// For a fraction from 1e-9 to 2^52, where 128 bits hold everything exactly. Scales the interval of
// reals that round to `value` up to 17 or 18 digits, then drops digits while it holds an integer.
static struct decimal shortest_by_integers(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t leading_bit = (uint64_t)1 << 52;
    uint64_t mantissa = (bits & (leading_bit - 1)) | leading_bit;
    int log2 = (int)(bits >> 52) - 1023;
    int scale = 16 - ((log2 * 78913) >> 18); // 78913 / 2^18 is log10(2)
    int shift = 54 - log2 - scale;

    int half = scale / 2; // 5^n is 10^n without its twos
    unsigned __int128 fives =
        (powers_of_ten[half] >> half) * (powers_of_ten[scale - half] >> (scale - half));
    unsigned __int128 exact = fives * mantissa * 4;
    uint64_t low = (uint64_t)((exact - fives * (mantissa == leading_bit ? 1 : 2)) >> shift);
    uint64_t high = (uint64_t)((exact + fives * 2 - 1) >> shift);

    int dropped = 0; // the candidates are above `low`, up to and including `high`
    for (; high / 10000 > low / 10000; dropped += 4, high /= 10000, low /= 10000)
        ;
    for (; high / 10 > low / 10; dropped++, high /= 10, low /= 10)
        ;
    uint64_t digits = high;
    if (high - low > 1) {
        uint64_t nearest = ((uint64_t)(exact >> (shift - 1)) / powers_of_ten[dropped] + 1) / 2;
        digits = MIN(MAX(nearest, low + 1), high);
    }
    return (struct decimal){digits, dropped - scale};
}

RARE static struct decimal shortest_by_trial(double value) {
    char text[NUMBER_TEXT_MAX];
    int decimals = isnormal(value) ? LONGEST_EXACT_DIGITS - 1 : 0;
    for (;; decimals++) {
        snprintf(text, sizeof text, "%.*e", MIN(decimals, 16), value);
        if (strtod(text, NULL) == value)
            break;
    }
    struct decimal decimal = {0, -decimals};
    const char *next = text;
    for (; *next != 'e'; next++)
        if (*next != '.')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*next - '0');
    decimal.exponent += (int)strtol(next + 1, NULL, 10);
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    return decimal;
}

static char *write_with_point(char *text, uint64_t digits, int count, int decimals) {
    if (decimals >= count) {
        *text++ = '0';
    } else {
        text = write_digits(text, digits / powers_of_ten[decimals], count - decimals);
    }
    if (decimals == 0)
        return text;
    *text++ = '.';
    return write_digits(text, digits, decimals);
}

// Chooses between plain and scientific notation where Redis does.
static char *write_decimal(char *text, struct decimal decimal) {
    int count = count_digits(decimal.digits);
    int magnitude = decimal.exponent + count - 1;
    if (decimal.exponent >= 0 && decimal.exponent < 8)
        return write_digits(write_digits(text, decimal.digits, count), 0, decimal.exponent);
    if (decimal.exponent < 0 && (decimal.exponent > -7 || abs(magnitude) < 4))
        return write_with_point(text, decimal.digits, count, -decimal.exponent);
    text = write_with_point(text, decimal.digits, count, count - 1);
    *text++ = 'e';
    *text++ = magnitude < 0 ? '-' : '+';
    return write_digits(text, (uint64_t)abs(magnitude), count_digits((uint64_t)abs(magnitude)));
}

static inline bool is_whole(double magnitude) {
    return magnitude <= 0x1p62 && magnitude == (double)(int64_t)magnitude;
}

// A separate function, so that whole numbers can be written inline.
__attribute__((noinline)) static char *write_other(char *text, double value) {
    if (isnan(value))
        return slice_copy_to(text, SLICE("nan"));
    if (signbit(value))
        *text++ = '-';
    value = fabs(value);
    if (isinf(value))
        return slice_copy_to(text, SLICE("inf"));
    if (is_whole(value))
        return write_whole(text, (uint64_t)(int64_t)value);
    bool ordinary = value >= 1e-9 && value < 0x1p52;
    return write_decimal(text, ordinary ? shortest_by_integers(value) : shortest_by_trial(value));
}

struct slice number_format_double(double value, char text[static NUMBER_TEXT_MAX]) {
    if (value > 0 && is_whole(value))
        return written(text, write_whole(text, (uint64_t)(int64_t)value));
    return written(text, write_other(text, value));
}

bool number_integer_fits_double(struct slice digits) {
    char text[DBL_MAX_10_EXP + 2];
    double value;
    digits = slice_skip(digits, slice_starts_with(digits, SLICE("-")));
    if (digits.len <= DBL_DIG)
        return true;
    if (digits.len >= sizeof text || !number_parse_double(digits, &value))
        return false;
    snprintf(text, sizeof text, "%.0f", value);
    if (slice_equal(digits, slice_of(text)))
        return true;
    while (digits.data[digits.len - 1] == '0')
        digits.len--;
    // The significant digits must be the double's own, as in "d.ddde+NN", and one fewer must not
    // do.
    snprintf(text, sizeof text, "%.*e", (int)MIN(digits.len, DBL_DECIMAL_DIG) - 1, value);
    if (digits.len > DBL_DECIMAL_DIG || *digits.data != *text ||
        memcmp(digits.data + 1, text + 2, digits.len - 1) != 0)
        return false;
    if (digits.len <= DBL_DIG)
        return true;
    snprintf(text, sizeof text, "%.*e", (int)digits.len - 2, value);
    return strtod(text, NULL) != value;
}

bool number_text_is_below(struct slice a, struct slice b) {
    int64_t whole_a, whole_b;
    if (number_parse_integer(a, &whole_a) && number_parse_integer(b, &whole_b))
        return whole_a < whole_b;
    double x = 0, y = 0; // a number out of range is left as an infinity or 0
    number_parse_double(a, &x);
    number_parse_double(b, &y);
    return x < y;
}
