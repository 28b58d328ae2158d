/*
 * The table of watched system calls, which drives both the filters and the decoding of arguments.
 */
#pragma once

#include <linux/filter.h>
#include <stddef.h>
#include <stdint.h>

enum call_kind {
	CALL_ESCAPE, /* the sandbox's filter refuses it, so the supervisor must too */
	/* Every command's. The supervisor helps with these, or decides on them. */
	CALL_FALLOCATE,
	CALL_CHMOD, /* only while the sandbox has a writable mount; its mode follows the path */
	CALL_RENAME,
	/* Every command's, if connections are redirected. */
	CALL_SET_IDS, /* or another that ends being dumpable; only in a container */
	CALL_CONNECT, /* also an observed command's */
	/* An observed command's. */
	CALL_EXEC,
	CALL_BIND,
	CALL_LISTEN,
	CALL_SENDTO,
	CALL_SENDMSG,
	CALL_SENDMMSG,
	/* With OBSERVE_PATHS only. */
	CALL_STAT,
	/* With that, and with OBSERVE_CHANGES. */
	CALL_OPEN, /* its flags follow the path */
	CALL_OPEN_HOW,
	CALL_CREATE,
	/* With OBSERVE_CHANGES only. */
	CALL_ANY_CHMOD, /* only widens the filter: watched_call_find() returns the CALL_CHMOD */
	CALL_TRUNCATE,
	CALL_MAKE,
	CALL_SYMLINK,
	CALL_LINK,
	CALL_DELETE,
	/* A traced command's. */
	CALL_PTRACE,
};

#define NO_ARGUMENT (-1)

struct watched_call {
	const char *name;
	uint16_t number;
	uint8_t kind;
	int8_t path; /* the path's index. Except in an escape, a directory may come before it */
	uint8_t escape;
	/* It is watched only if the low half of an argument passes a test. */
	enum { ALWAYS, IF_ANY_BIT, IF_NO_BIT, IF_EQUAL, IF_BELOW } test;
	uint8_t argument;
	uint32_t operand;
};

/* The escapes come first, and are fewer than 64. NULL after the last. */
const struct watched_call *watched_call_at(size_t index);
const struct watched_call *watched_call_find(int number);

/* Sets of enum call_kind. */
#define KIND(kind) (1U << (kind))
#define KINDS_UP_TO(kind) (2 * KIND(kind) - 1)

#define CALL_STEPS_ROOM 384

/*
 * Writes filter steps that notify on every call in the set `kinds`, and go on to whatever follows
 * them for any other. Returns how many.
 */
size_t watched_calls_compile(unsigned kinds, struct sock_filter steps[CALL_STEPS_ROOM]);
