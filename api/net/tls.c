#include "api/net/tls.h"

#include <gnutls/gnutls.h>

#include "base/file.h"

static gnutls_datum_t datum_of(const struct buffer *buffer) {
    return (gnutls_datum_t){(unsigned char *)buffer->data, (unsigned)buffer->len};
}

bool tls_load(struct tls *tls, const struct config *config, struct failure *failure) {
    if (!config->tls_cert && !config->tls_key)
        return true;
    if (!config->tls_cert || !config->tls_key)
        return failure_set(failure, "TLS needs both --tls-cert and --tls-key");
    if (!file_read(config->tls_cert, &tls->certificate, failure) ||
        !file_read(config->tls_key, &tls->key, failure))
        return false;

    // Check them now: libmicrohttpd would first fail when a client connects.
    gnutls_certificate_credentials_t trial;
    gnutls_datum_t certificate = datum_of(&tls->certificate), key = datum_of(&tls->key);
    int error = gnutls_certificate_allocate_credentials(&trial);
    if (!error) {
        error = gnutls_certificate_set_x509_key_mem(trial, &certificate, &key, GNUTLS_X509_FMT_PEM);
        gnutls_certificate_free_credentials(trial);
    }
    return error >= 0 ||
           failure_set(failure, "%s and %s must be a PEM certificate and its unencrypted key: %s",
                       config->tls_cert, config->tls_key, gnutls_strerror(error));
}

void tls_free(struct tls *tls) {
    buffer_free(&tls->certificate);
    buffer_free(&tls->key);
}
