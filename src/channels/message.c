// copy, one for each topic ─ content, one for each message ─ payload, renderings
#include "channels/message.h"

#include <pthread.h>

struct content {
    _Atomic size_t references;
    struct quota *quota;
    struct blob *payload; // in the quota, so it must not be retained as a blob
    pthread_mutex_t rendering_lock;
    struct shared_bytes *_Atomic renderings[MESSAGE_FORMS];
    char name[];
};

struct copy {
    struct message message;
    _Atomic size_t references;
    struct content *content;
    char topic[];
};

static struct copy *copy_of(const struct message *message) {
    return CONTAINER_OF(message, struct copy, message);
}

static struct content *content_new(const struct message *message, struct quota *quota) {
    struct content *content = quota_alloc(quota, sizeof *content + message->name.len);
    *content = (struct content){.quota = quota, .rendering_lock = PTHREAD_MUTEX_INITIALIZER};
    slice_copy_to(content->name, message->name);
    if (message->payload) {
        content->payload = quota_alloc(quota, sizeof(struct blob) + message->payload->len);
        *content->payload = (struct blob){1, message->payload->len};
        slice_copy_to(content->payload->data, blob_slice(message->payload));
    }
    return content;
}

const struct message *message_copy(const struct message *message, const struct message *sibling,
                                   size_t references, struct quota *quota) {
    struct content *content = sibling ? copy_of(sibling)->content : content_new(message, quota);
    struct copy *copy = quota_alloc(quota, sizeof *copy + message->topic.len);
    content->references++;
    *copy = (struct copy){*message, references, content};
    slice_copy_to(copy->topic, message->topic);
    copy->message.topic.data = copy->topic;
    copy->message.payload = content->payload;
    if (message->name.data)
        copy->message.name.data = content->name;
    return &copy->message;
}

const struct message *message_retain(const struct message *message) {
    copy_of(message)->references++;
    return message;
}

void message_release(const struct message *message, size_t references) {
    struct copy *copy = copy_of(message);
    if (atomic_fetch_sub(&copy->references, references) != references)
        return;
    struct content *content = copy->content;
    struct quota *quota = content->quota;
    quota_free(quota, copy);
    if (--content->references)
        return;
    for (size_t form = 0; form < MESSAGE_FORMS; form++)
        shared_bytes_release(content->renderings[form]);
    quota_free(quota, content->payload);
    quota_free(quota, content);
}

struct shared_bytes *message_render(const struct message *message, size_t form,
                                    message_renderer *render) {
    struct content *content = copy_of(message)->content;
    if (content->renderings[form])
        return content->renderings[form];
    pthread_mutex_lock(&content->rendering_lock);
    if (!content->renderings[form] &&
        quota_fits(content->quota, 0, message->payload ? message->payload->len : 0)) {
        struct buffer text = {0};
        render(message, form, &text);
        if (quota_fits(content->quota, 0, text.len))
            content->renderings[form] = shared_bytes_new(content->quota, buffer_slice(&text));
        buffer_free(&text);
    }
    pthread_mutex_unlock(&content->rendering_lock);
    return content->renderings[form];
}
