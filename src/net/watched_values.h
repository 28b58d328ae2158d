/*
 * The files in a sandbox's directory through which an audit has the proxy search plain HTTP
 * requests for the values of decoys. Nothing else of a request is stored, since it may hold a real
 * secret.
 */
#pragma once

/* One pattern on each line, as base/secrets/folded_search.h has them. */
#define WATCHED_VALUES_FILE "watched-values"
/* The proxy appends a line "PATTERN HOST" for each that it finds, but does not create the file. */
#define SENT_VALUES_FILE "sent-values"
/* Neither file grows beyond this. */
#define MAX_VALUES_FILE_SIZE (1U << 20)
