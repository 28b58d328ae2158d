/*
 * The file requests. Each passes one pipe, and its answer has no body. A relative path starts from
 * the working directory. A struct change is also stored, in a sandbox's baseline.
 */
#pragma once

#include <sys/stat.h>

#include "base/wire.h"
#include "fs/transfer/fingerprint.h"

/* FRAME_PUT. The pipe carries a stream (fs/transfer/stream.h) to the supervisor. */
struct put_request {
	char *path;
	/*
	 * The name to create if `path` is a directory. If NULL, the tree is extracted into `path`
	 * itself.
	 */
	char *name;
	bool make_parents;
	bool into_directory; /* `path` must be a directory already */
	bool removes;	     /* remove `path`, a file or an empty directory; the pipe is unused */
	bool undoes_failure; /* as in struct extractor_options */
	bool restores;	     /* the stream is a snapshot layer, to apply to the whole file system */
	bool syncs;	     /* and the file system is synced afterwards */
	bool is_project; /* `path` is the project's volume: empty it first, and keep all modes */
};

/* FRAME_GET. The pipe carries a stream from the supervisor. */
struct get_request {
	char *path; /* NULL for the whole file system, without its mounts */
	/*
	 * The destination on the host: a directory and a name in it, or the directory itself if the
	 * name is NULL. A mount may make it visible inside `path`. It is skipped, or the copy would
	 * include its own output.
	 */
	uint64_t dest_device;
	uint64_t dest_inode;
	char *dest_name;
	/* If not 0, only this many levels are sent, without any file data. */
	uint32_t listing_depth;
	bool omits_host_files; /* with a NULL `path`, skip the mounts of host files */
};

/*
 * FRAME_FREEZE has no body and no pipe. It is answered once the workload has stopped, or fails
 * after FREEZE_STOP_TIMEOUT_MS. The freeze then lasts until the requester sends FRAME_THAW, closes
 * the request, or is silent for FREEZE_SILENCE_MS. A second answer says whether it held to the end.
 */
#define FREEZE_STOP_TIMEOUT_MS 60000
#define FREEZE_SILENCE_MS 300000

/* Requests the first bytes of files and the targets of symbolic links. */
struct content_request {
	struct strlist paths; /* absolute */
	bool of_image;	      /* read from the image's layers instead */
	uint32_t max_each;    /* bytes; CONTENT_MAX_SIZE or less */
	uint64_t max_total;   /* the answer ends with the file that reaches it */
};

#define CONTENT_MAX_SIZE (11U << 20)

enum tree_query {
	/*
	 * Each path is a directory. The answer has the names in it that may differ from the base
	 * layers. An entry without a name says that all of its names follow.
	 */
	TREE_LIST,
	/* These answer only for files and symbolic links. */
	TREE_STAT,
	TREE_FINGERPRINT, /* of each TREE_CHUNK bytes in turn, seeded with the result so far */
	TREE_READ,	  /* an entry with `bytes` for each chunk */
};

#define TREE_CHUNK (64U << 10)

/* Lets the host walk a project's changes one level at a time, and so skip what Git ignores. */
struct tree_request {
	uint32_t query;
	char *top;
	uint32_t base_layer_count; /* how many of the lowest layers at `top` the host has */
	struct strlist paths;	   /* relative to `top`; no symbolic link is followed */
};

struct tree_entry {
	uint32_t index; /* into the requested paths; never decreasing */
	char *name;
	uint32_t mode; /* with the type, or 0 if nothing is there */
	uint64_t size;
	bool is_mount;
	uint64_t fingerprint;
	struct buffer bytes;
};

/* FRAME_DIFF. The pipe carries frames from the supervisor: DIFF_CHANGE, and at last DIFF_END. */
struct diff_request {
	struct fingerprint_key key;
	/* Reading files is expensive, so by default only some changes get a fingerprint. */
	bool fingerprint_all;
	struct buffer wanted; /* the change_tag() of each, sorted by compare_tags() */
	bool as_index;	      /* asks for DIFF_INDEX_ENTRY frames in place of changes */
	bool as_layer;	     /* asks for a stream of the entries whose index_tag() is in `wanted` */
	bool with_snapshots; /* those two also cover the snapshot layers that are mounted */
	bool for_commit; /* and a project's layers. A directory's first record is its present one */
	bool with_image; /* and those of an image on host, or all of a copy */
	/* With a `top`, asks for DIFF_ENTRY frames in place of changes. */
	struct tree_request tree;
	/* With any paths, asks for DIFF_CONTENT frames in place of changes. */
	struct content_request contents;
	bool skips_read_only; /* skip read-only layers that only a full walk can compare */
	bool lists_any_depth; /* DIFF_MAX_PATH does not apply */
};

enum diff_frame {
	DIFF_CHANGE = 1, /* struct change */
	DIFF_END = 2,
	DIFF_HEADER = 3,      /* only in a stored baseline */
	DIFF_CONTENT = 4,     /* struct content */
	DIFF_ENTRY = 5,	      /* struct tree_entry */
	DIFF_INDEX_ENTRY = 6, /* struct index_entry */
};

struct content {
	uint32_t index; /* index into the requested paths; always increasing */
	bool is_link;
	bool is_binary; /* it has a NUL, and no bytes are sent */
	bool is_cut;
	struct buffer bytes;
};

enum change_kind { CHANGE_ADDED, CHANGE_MODIFIED, CHANGE_DELETED };

struct file_state {
	uint32_t mode; /* with the type, or 0 if nothing is there */
	uint32_t uid;
	uint32_t gid;
	uint64_t size; /* 0 unless it is a regular file */
};

/* A difference from the image. The top of each writable mount always counts as modified. */
struct change {
	char *path; /* absolute */
	uint32_t kind;
	struct file_state state; /* for a deletion, the state before it */
	uint64_t fingerprint; /* of a symbolic link's target or a wanted file's data; otherwise 0 */
	struct file_state original; /* in the image, if it is modified and that is known */
};

enum index_type {
	INDEX_FILE, /* also a symbolic link or a FIFO */
	INDEX_DIRECTORY,
	INDEX_WHITEOUT,
	INDEX_FOREIGN, /* no layer has it or anything in it: a mount, for example */
};

/* An entry that is the sandbox's own. A container cannot tell, and lists its image's too. */
struct index_entry {
	char *path; /* absolute */
	uint32_t type;
	uint64_t inode; /* of an INDEX_FILE; otherwise 0 */
	uint64_t stamp; /* changes whenever the entry does */
	bool is_linked;
	bool is_opaque;
	bool is_top; /* of an overlay or a volume */
};

/* A directory with a longer path is listed, but not what is in it. */
#define DIFF_MAX_PATH (16U << 10)

wire_codec put_request_codec;
wire_codec get_request_codec;
wire_codec diff_request_codec;
wire_codec change_codec;
wire_codec content_codec;
wire_codec index_entry_codec;

struct file_state file_state_of(const struct stat *st);
/* Returns the stamp of an entry in a container that is still its image's. */
uint64_t image_stamp(const struct fingerprint_key *key, const struct file_state *state);
uint64_t index_tag(const struct fingerprint_key *key, const char *path, uint64_t inode);
wire_codec tree_entry_codec;

/* Returns a hash of the change's path and size, for use in `wanted`. */
uint64_t change_tag(const struct fingerprint_key *key, const struct change *change);
int compare_tags(const void *left, const void *right);
/* Subtracts the size of `content` from `max_total`. */
void content_request_charge(struct content_request *request, const struct content *content);
