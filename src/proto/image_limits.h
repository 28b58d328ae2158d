/* Size limits for images. Each is far above what real images need. */
#pragma once

#include <stdint.h>

/* Applies to an index, a manifest or a configuration. Registries refuse manifests above 4 MiB. */
#define IMAGE_MAX_DOCUMENT (8U << 20)
#define IMAGE_MAX_INDEX_DEPTH 8
/* Docker stops at 125, and the kernel at 500. */
#define IMAGE_MAX_LAYERS 256
/* Applies to each layer, packed or unpacked, and to each archive. */
#define IMAGE_MAX_BYTES (UINT64_C(256) << 30)
#define IMAGE_MAX_ENTRIES 10000000
/* Applies to the archive that holds an image's blobs, not to a layer. */
#define IMAGE_MAX_MEMBERS 20000
