#include "base/random.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/notice.h"

void random_from_system(void *bytes, size_t len) {
    if (getentropy(bytes, len) != 0)
        notice_fatal("cannot get random bytes: %s", strerror(errno));
}
