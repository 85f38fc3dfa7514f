#include "tests/support/certificate.h"

#include <stdio.h>

#include "base/notice.h"

struct certificate certificate_make(const char *folder, const char *name, const char *subject) {
    struct certificate made;
    char common_name[80], extension[120];
    snprintf(made.path, sizeof made.path, "%s/%s.pem", folder, name);
    snprintf(made.key_path, sizeof made.key_path, "%s/%s.key", folder, name);
    snprintf(common_name, sizeof common_name, "/CN=%s", name);
    snprintf(extension, sizeof extension, "subjectAltName=%s", subject);
    struct process openssl;
    process_open(&openssl);
    process_spawn(&openssl, "openssl",
                  ARGUMENTS("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                            "-nodes", "-subj", common_name, "-addext", extension, "-out", made.path,
                            "-keyout", made.key_path));
    if (process_stop(&openssl, 0))
        notice_fatal("openssl could not make %s", made.path);
    process_close(&openssl);
    return made;
}
