/* Compares versions of a file. */
#pragma once

#include <string.h>
#include <sys/stat.h>

#include "project/applied.h"

/* libgit2 can neither compare nor merge larger files. */
#define VERSION_MAX_SIZE (UINT64_C(1023) << 20)
/* Git looks this far for a NUL. */
#define BINARY_PROBE_SIZE 8000

/* Returns a version without data. Whatever Git does not store counts as no file. */
static inline struct version version_of(uint32_t mode, uint64_t size)
{
	if (S_ISREG(mode))
		return (struct version){ S_IFREG | (mode & S_IXUSR ? 0755 : 0644), size, "" };
	return S_ISLNK(mode) ? (struct version){ S_IFLNK, size, "" } : (struct version){ 0, 0, "" };
}

static inline bool is_same_data(const struct version *a, const struct version *b)
{
	return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

static inline bool is_same_version(const struct version *a, const struct version *b)
{
	return a->mode == b->mode && is_same_data(a, b);
}

static inline size_t probe_size(const struct version *version)
{
	return version->size < BINARY_PROBE_SIZE ? version->size : BINARY_PROBE_SIZE;
}

static inline bool is_binary(const struct version *version)
{
	return version->size > 0 && memchr(version->data, '\0', probe_size(version));
}

static inline struct version_id version_identify(const struct fingerprint_key *key,
						 const struct version *version)
{
	return (struct version_id){ version->mode,
				    fingerprint_bytes(key, version->mode & S_IFMT, version->data,
						      version->size) };
}

static inline bool is_same_id(struct version_id a, struct version_id b)
{
	return a.mode == b.mode && a.fingerprint == b.fingerprint;
}
