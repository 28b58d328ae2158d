/* Files going in and out of a sandbox, through a door to its supervisor. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/* As vitro_spec_add_copy() describes. `resolved` is where `source` led when it was named. */
int files_seed(int door, const char *source, const char *resolved, const char *destination,
	       struct vitro_error *err);
/* The same for a source that host_stream_store() has read. */
int files_seed_stored(int door, const char *source, int file, const char *destination,
		      struct vitro_error *err);

/* As vitro.h describes the vitro_sandbox_ functions of the same names. */
int files_copy_in(int door, const char *source, const char *path, struct vitro_error *err);
int files_copy_out(int door, const char *path, const char *destination, struct vitro_error *err);
int files_unpack(int door, int fd, const char *path, struct vitro_error *err);
int files_pack(int door, const char *path, int fd, struct vitro_error *err);
/* The whole file system of a sandbox that runs. It is frozen meanwhile, as for a layer. */
int files_export(int door, int fd, struct vitro_error *err);
/* A file, a link or an empty directory. */
int files_remove(int door, const char *path, struct vitro_error *err);
/* The changes alone, as an OCI layer. VITRO_E_REFUSED, before any bytes, if no overlay has them. */
int files_pack_layer(int door, int fd, struct vitro_error *err);
/* The same of the whole file system, for an image with no other layer. */
int files_pack_flat_layer(int door, bool omits_host_files, int fd, struct vitro_error *err);

struct get_request;
struct sink;

/* Gives the records of a tree to any sink. */
int files_fetch(int door, const struct get_request *get, struct sink *sink,
		struct vitro_error *err);
/* These two freeze the workload meanwhile, so the sink must not wait for it. */
int files_fetch_frozen(int door, const struct get_request *get, struct sink *sink,
		       struct vitro_error *err);
int files_fetch_layer(int door, struct sink *sink, struct vitro_error *err);
/* Writes the bytes of one file to `fd`, following links. */
int files_read_to(int door, const char *path, int fd, const char *label, struct vitro_error *err);

/* As vitro.h describes vitro_sandbox_read_file() and vitro_sandbox_write_file(). */
int files_read(int door, const char *path, uint64_t room, const struct strlist *secrets,
	       struct buffer *bytes, struct vitro_error *err);
int files_write(int door, const char *path, const void *bytes, size_t size,
		struct vitro_error *err);

/* Stores in `state_dir` what set-up has changed, so that files_diff() can subtract it. */
int files_mark_baseline(int door, int state_dir, struct vitro_error *err);
int files_diff(int door, int state_dir, const struct strlist *secrets, json_t **changes,
	       struct vitro_error *err);
