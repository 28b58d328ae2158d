/*
 * The image "host", which has this machine's system programs but none of its users' files or
 * secrets.
 */
#pragma once

#include "proto/launch.h"

#define HOST_PASSWD                                    \
	"root:x:0:0:root:/root:/bin/sh\n"              \
	"sandbox:x:1000:1000::/home/sandbox:/bin/sh\n" \
	"nobody:x:65534:65534::/home/nobody:/bin/sh\n"
#define HOST_GROUP "root:x:0:\nsandbox:x:1000:\nnogroup:x:65534:\n"

/* Adds the image to the plan. Only the host's root user can make all of /usr writable. */
int host_image_plan(struct native_plan *plan, bool privileged);
