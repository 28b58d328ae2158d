/* Transfers files to and from a sandbox, through its supervisor's control socket. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

/*
 * Copies as vitro_spec_add_copy() describes. `resolved` is what `source` resolved to when it was
 * added.
 */
int files_seed(int control_fd, const char *source, const char *resolved, const char *destination,
	       struct vitro_error *err);
/* Does the same for a source that host_stream_store() has read. */
int files_seed_stored(int control_fd, const char *source, int file, const char *destination,
		      struct vitro_error *err);

/* These behave like the vitro_sandbox_ functions of the same names in vitro.h. */
int files_copy_in(int control_fd, const char *source, const char *path, struct vitro_error *err);
int files_copy_out(int control_fd, const char *path, const char *destination,
		   struct vitro_error *err);
int files_unpack(int control_fd, int fd, const char *path, struct vitro_error *err);
int files_pack(int control_fd, const char *path, int fd, struct vitro_error *err);
/* Exports the whole file system of a running sandbox. The workload is frozen meanwhile. */
int files_export(int control_fd, int fd, struct vitro_error *err);
/* Removes a file, a symbolic link or an empty directory. */
int files_remove(int control_fd, const char *path, struct vitro_error *err);

struct file_index;
struct get_request;
struct sink;

/* Passes the records of a tree to a sink. */
int files_fetch(int control_fd, const struct get_request *get, struct sink *sink,
		struct vitro_error *err);
/* These two freeze the workload meanwhile, so the sink must not wait for it. */
int files_fetch_frozen(int control_fd, const struct get_request *get, struct sink *sink,
		       struct vitro_error *err);
/* This one also fetches the `index` of that moment, or leaves it empty if it cannot. */
int files_fetch_indexed(int control_fd, const struct get_request *get, struct file_index *index,
			struct sink *sink, struct vitro_error *err);
/*
 * Freezes the workload, and passes the sink a layer of what has changed in all of the sandbox's
 * overlays after `since`. Sets `now`, which must be empty, to the index for a later call. With an
 * empty `since`, the layer goes on top of the image and the project if `with_snapshots` is set, and
 * otherwise on top of the snapshot that the sandbox started from. Returns whether anything changed,
 * and fails with VITRO_E_REFUSED, before any record, if the files are a copy and not an overlay.
 */
int files_fetch_changes(int control_fd, const struct file_index *since, bool with_snapshots,
			struct file_index *now, struct sink *sink, struct vitro_error *err);
/* Writes the contents of one file to `fd`, following symbolic links. */
int files_read_to(int control_fd, const char *path, int fd, const char *label,
		  struct vitro_error *err);

/* These behave like vitro_sandbox_read_file() and vitro_sandbox_write_file(). */
int files_read(int control_fd, const char *path, uint64_t max_size, const struct strlist *secrets,
	       struct buffer *bytes, struct vitro_error *err);
int files_write(int control_fd, const char *path, const void *bytes, size_t size,
		struct vitro_error *err);

/* Stores in `state_dir` what set-up has changed, so that files_diff() can subtract it. */
int files_mark_baseline(int control_fd, int state_dir, struct vitro_error *err);
/*
 * A container's baseline from the first protocol lacks /dev and the engine's own files, which would
 * then show as changes. This adds them, so call it before the workload starts.
 */
int files_complete_baseline(int control_fd, int state_dir, struct vitro_error *err);
int files_diff(int control_fd, int state_dir, const struct strlist *secrets, json_t **changes,
	       struct vitro_error *err);
