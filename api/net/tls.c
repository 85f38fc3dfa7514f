#include "api/net/tls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <gnutls/gnutls.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "base/memory.h"

// Sessions borrow their credentials, so those that a reload replaces are kept until
// tls_context_free.
struct generation {
    gnutls_certificate_credentials_t credentials;
    struct generation *previous;
};

struct tls_context {
    const char *certificate, *key, *authorities; // paths, or NULL
    bool is_client;
    gnutls_priority_t priorities;
    struct generation *_Atomic current;
};

static gnutls_datum_t datum_of(const struct buffer *buffer) {
    return (gnutls_datum_t){(unsigned char *)buffer->data, (unsigned)buffer->len};
}

static bool load_certificate(const struct tls_context *tls,
                             gnutls_certificate_credentials_t credentials,
                             struct failure *failure) {
    struct buffer certificate = {0}, key = {0};
    bool read =
        file_read(tls->certificate, &certificate, failure) && file_read(tls->key, &key, failure);
    gnutls_datum_t chain = datum_of(&certificate), secret = datum_of(&key);
    int error = read ? gnutls_certificate_set_x509_key_mem(credentials, &chain, &secret,
                                                           GNUTLS_X509_FMT_PEM)
                     : 0;
    buffer_free(&certificate);
    buffer_free(&key);
    if (error < 0)
        return failure_set(failure,
                           "%s and %s must be a PEM certificate and its unencrypted key: %s",
                           tls->certificate, tls->key, gnutls_strerror(error));
    return read;
}

static bool load_authorities(const char *path, gnutls_certificate_credentials_t credentials,
                             struct failure *failure) {
    if (!path)
        return gnutls_certificate_set_x509_system_trust(credentials) > 0 ||
               failure_set(failure, "this system trusts no certificate authority: install "
                                    "ca-certificates, or give --upstream-ca");
    return gnutls_certificate_set_x509_trust_file(credentials, path, GNUTLS_X509_FMT_PEM) > 0 ||
           failure_set(failure, "--upstream-ca: cannot read a PEM certificate from %s", path);
}

// A cluster may list its nodes by address, while their certificates have the name in the URL.
static int verify_peer(gnutls_session_t session) {
    const char *const *names = gnutls_session_get_ptr(session);
    for (size_t i = 0; i < 2; i++) {
        unsigned status;
        if (gnutls_certificate_verify_peers3(session, names[i], &status) == 0 && !status)
            return 0;
    }
    return GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR;
}

bool tls_reload(struct tls_context *tls, struct failure *failure) {
    gnutls_certificate_credentials_t credentials;
    if (gnutls_certificate_allocate_credentials(&credentials))
        notice_fatal("out of memory");
    if ((tls->certificate && !load_certificate(tls, credentials, failure)) ||
        (tls->is_client && !load_authorities(tls->authorities, credentials, failure))) {
        gnutls_certificate_free_credentials(credentials);
        return false;
    }
    if (tls->is_client)
        gnutls_certificate_set_verify_function(credentials, verify_peer);
    struct generation *generation = memory_alloc(sizeof *generation);
    *generation = (struct generation){credentials, tls->current};
    tls->current = generation;
    return true;
}

static struct tls_context *tls_new(struct tls_context files, const char *flag,
                                   struct failure *failure) {
    if (!files.certificate != !files.key || (!files.is_client && !files.key)) {
        failure_set(failure, "TLS needs both --%s-cert and --%s-key", flag, flag);
        return NULL;
    }
    struct tls_context *tls = memcpy(memory_alloc(sizeof files), &files, sizeof files);
    if (gnutls_priority_init(&tls->priorities, TLS_PRIORITIES, NULL))
        notice_fatal("GnuTLS does not accept " TLS_PRIORITIES);
    if (tls_reload(tls, failure))
        return tls;
    tls_context_free(tls);
    return NULL;
}

struct tls_context *tls_new_server(const struct config *config, struct failure *failure) {
    return tls_new((struct tls_context){config->tls_cert, config->tls_key}, "tls", failure);
}

struct tls_context *tls_new_client(const struct config *config, struct failure *failure) {
    return tls_new((struct tls_context){config->upstream_cert, config->upstream_key,
                                        config->upstream_ca, true},
                   "upstream", failure);
}

void tls_context_free(struct tls_context *tls) {
    if (!tls)
        return;
    for (struct generation *next = tls->current, *generation; (generation = next);) {
        next = generation->previous;
        gnutls_certificate_free_credentials(generation->credentials);
        memory_free(generation);
    }
    gnutls_priority_deinit(tls->priorities);
    memory_free(tls);
}

// Sessions.

void tls_set_credentials(struct tls_context *tls, tls_session *session) {
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->current->credentials);
}

static tls_session *session_new(struct tls_context *tls, int fd, unsigned flags) {
    gnutls_session_t session;
    if (gnutls_init(&session, flags | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL))
        notice_fatal("out of memory");
    gnutls_priority_set(session, tls->priorities);
    tls_set_credentials(tls, session);
    gnutls_transport_set_int(session, fd);
    return session;
}

tls_session *tls_accept(struct tls_context *tls, int fd) {
    return session_new(tls, fd, GNUTLS_SERVER);
}

static bool is_host_name(const char *host) {
    struct in_addr address;
    return !strchr(host, ':') && !inet_pton(AF_INET, host, &address);
}

tls_session *tls_connect(struct tls_context *tls, int fd, const char *const names[static 2]) {
    // Without the flag, a certificate whose issuer the server does not list is silently left out.
    tls_session *session = session_new(tls, fd, GNUTLS_CLIENT | GNUTLS_FORCE_CLIENT_CERT);
    gnutls_session_set_ptr(session, (void *)names);
    const char *name = names[!is_host_name(names[0])];
    if (is_host_name(name))
        gnutls_server_name_set(session, GNUTLS_NAME_DNS, name, strlen(name));
    return session;
}

static void explain_verification(tls_session *session, struct failure *failure) {
    const char *const *names = gnutls_session_get_ptr(session);
    unsigned status = GNUTLS_CERT_INVALID;
    gnutls_certificate_verify_peers3(session, names[0], &status);
    if (status & GNUTLS_CERT_SIGNER_NOT_FOUND)
        failure_set(failure, "its TLS certificate is from an unknown authority; see --upstream-ca");
    else if (status & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED))
        failure_set(failure, "its TLS certificate has expired, or is not valid yet");
    else if (status & GNUTLS_CERT_UNEXPECTED_OWNER)
        failure_set(failure, "its TLS certificate is not for %s", names[0]);
    else
        failure_set(failure, "its TLS certificate is not valid");
}

int tls_handshake(tls_session *session, struct failure *failure) {
    int error = gnutls_handshake(session);
    if (!error)
        return 0;
    if (!gnutls_error_is_fatal(error))
        return gnutls_record_get_direction(session) ? EPOLLOUT : EPOLLIN;
    if (error == GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR)
        explain_verification(session, failure);
    else
        failure_set(failure, "the TLS handshake failed: %s", gnutls_strerror(error));
    gnutls_alert_send_appropriate(session, error);
    return -1;
}

void tls_close(tls_session *session) {
    if (!session)
        return;
    gnutls_bye(session, GNUTLS_SHUT_WR);
    gnutls_deinit(session);
}

// What recv or send would return, after `done` bytes and then a call that gave `last`.
static ssize_t outcome_of(size_t done, ssize_t last) {
    // RESP frames its own messages, so an end without close_notify cannot truncate one unnoticed.
    if (done || last >= 0 || last == GNUTLS_E_PREMATURE_TERMINATION)
        return (ssize_t)done;
    errno = last == GNUTLS_E_AGAIN || last == GNUTLS_E_INTERRUPTED ? EAGAIN : EPROTO;
    return -1;
}

ssize_t tls_recv(tls_session *session, int fd, char *to, size_t len) {
    if (!session)
        return recv(fd, to, len, 0);
    size_t done = 0;
    ssize_t got;
    do
        got = gnutls_record_recv(session, to + done, len - done);
    while (got > 0 && len - (done += (size_t)got) >= TLS_RECORD_SIZE && got == TLS_RECORD_SIZE);
    return outcome_of(done, got);
}

ssize_t tls_send(tls_session *session, int fd, struct slice bytes) {
    if (!session)
        return send(fd, bytes.data, bytes.len, MSG_NOSIGNAL);
    size_t done = 0;
    ssize_t sent = 0;
    while (done < bytes.len &&
           (sent = gnutls_record_send(session, bytes.data + done, bytes.len - done)) > 0)
        done += (size_t)sent;
    return outcome_of(done, sent);
}
