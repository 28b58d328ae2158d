/* Indexes and manifests, in OCI's form and in Docker's, which differ only in their media types. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "image/store/stored_image.h"

#define MEDIA_INDEX "application/vnd.oci.image.index.v1+json"
#define MEDIA_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define MEDIA_CONFIG "application/vnd.oci.image.config.v1+json"
#define MEDIA_LAYER "application/vnd.oci.image.layer.v1.tar"
#define MEDIA_DOCKER_INDEX "application/vnd.docker.distribution.manifest.list.v2+json"
#define MEDIA_DOCKER_MANIFEST "application/vnd.docker.distribution.manifest.v2+json"
#define MEDIA_DOCKER_CONFIG "application/vnd.docker.container.image.v1+json"

/* Where an OCI layout's index keeps an image's tag, and where containerd keeps its whole name. */
#define ANNOTATION_TAG "org.opencontainers.image.ref.name"
#define ANNOTATION_NAME "io.containerd.image.name"

#if defined(__x86_64__)
#define THIS_ARCHITECTURE "amd64"
#define BASE_VARIANT "v1"
#elif defined(__aarch64__)
#define THIS_ARCHITECTURE "arm64"
#define BASE_VARIANT "v8"
#else
#error "the name that images have for this architecture is not known"
#endif

int descriptor_parse(const json_t *json, struct descriptor *descriptor, struct vitro_error *err);
json_t *descriptor_to_json(const struct descriptor *descriptor);
void descriptor_set_type(struct descriptor *descriptor, const char *media_type);

/* Returns the entries of an index, or NULL if the document is not an index. */
const json_t *index_entries(const json_t *document);
/* Picks the entry for this machine. */
int index_choose(const json_t *entries, struct descriptor *chosen, struct vitro_error *err);

/* Sets the image's `config` and its layers' blobs, and its manifest's media type. */
int manifest_parse(const json_t *document, struct stored_image *image, struct vitro_error *err);
/* Writes the image's manifest, always in OCI format. */
int manifest_write(const struct stored_image *image, struct buffer *out, struct vitro_error *err);
