/* Formats sizes and durations for messages. */
#pragma once

#include <stdint.h>

struct quantity {
	char text[32];
};

/* These return a struct by value, so that `describe_size(n).text` can be an argument. */
struct quantity describe_size(uint64_t bytes);
struct quantity describe_duration(uint64_t ms);
