/* Provides the embedded programs, as bytes or as a sealed, executable memfd. */
#pragma once

#include <stddef.h>

const void *init_binary(size_t *size);
/* The size is 0 if vitro was built without it. */
const void *unwinder_binary(size_t *size);
/* Returns a new copy's descriptor. Any number of sandboxes can be started from one. */
int init_binary_copy(void);
int secret_proxy_binary_copy(void);
