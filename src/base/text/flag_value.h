/* Parses the values of flags, for the library's settings and for the command. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* Text split in two. Both parts share one allocation, which free(first) releases. */
struct pair {
	char *first;
	const char *second; /* NULL if there was no separator */
};

static inline void pair_release(struct pair *pair)
{
	free(pair->first);
}

#define AUTO_PAIR AUTO(pair_release)

/* `cut` points at the separator within `text`, or is NULL. */
int value_split(const char *text, const char *cut, struct pair *pair, struct vitro_error *err);

int value_parse_count(const char *text, uint64_t *count, struct vitro_error *err);
int value_parse_fraction(const char *text, double *number, struct vitro_error *err);
int value_parse_port(const char *text, uint16_t *port, struct vitro_error *err);
/* [127.0.0.1:]HOST_PORT:SANDBOX_PORT[/tcp] */
int value_parse_publish(const char *text, uint16_t *host_port, uint16_t *sandbox_port,
			struct vitro_error *err);
/* SRC:DST[:ro|rw], where SRC may hold colons. */
int value_parse_volume(const char *text, struct pair *paths, bool *writable,
		       struct vitro_error *err);
/* SRC[:DST]. If the whole text names a local file, it is all SRC, even if it contains colons. */
int value_parse_copy(const char *text, struct pair *paths, struct vitro_error *err);
