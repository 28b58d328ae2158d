/*
 * The requests about files. Each passes one pipe, and its answer has no body. A relative path
 * starts from the working directory. Fields are only ever added, at the end of a codec.
 */
#pragma once

#include "base/wire.h"
#include "fs/transfer/fingerprint.h"

/* FRAME_PUT. The pipe carries a stream (fs/transfer/stream.h) to the supervisor. */
struct put_request {
	char *path;
	/* If `path` is a directory, the top's name in it. With NULL, that directory is the top. */
	char *name;
	bool make_parents;
	bool into_directory; /* `path` must be a directory already */
	bool removes; /* `path`, a file or an empty directory, goes; the pipe carries nothing */
};

/* FRAME_GET. The pipe carries a stream from the supervisor. */
struct get_request {
	char *path; /* NULL for the whole file system, without its mounts */
	/*
	 * Where the copy lands on the host: a name in a directory, or with NULL that directory. A
	 * mount may bring it inside `path`. It is left out, or the copy would feed on itself.
	 */
	uint64_t landing_device;
	uint64_t landing_inode;
	char *landing_name;
	/* If not 0, only so many levels are sent, and no file has its data. */
	uint32_t listing_depth;
	bool omits_host_files; /* from the whole, where they are mounts */
};

/*
 * FRAME_FREEZE, which has no body and no pipe. It is answered once the workload has stopped, or
 * fails after FREEZE_SETTLE_MS. The freeze then lasts until the asker sends FRAME_THAW, closes the
 * request, or is silent for FREEZE_SILENCE_MS. A second answer says whether it held to the end.
 */
#define FREEZE_SETTLE_MS 60000
#define FREEZE_SILENCE_MS 300000

/* Asks for the starts of files, and for the targets of links. */
struct content_request {
	struct strlist paths; /* absolute */
	bool of_image;	      /* as the lower layers have them */
	uint32_t most_each;   /* bytes; CONTENT_MAX_SIZE or less */
	uint64_t most_total;  /* the answer ends with the file that reaches it */
};

#define CONTENT_MAX_SIZE (11U << 20)

/* FRAME_DIFF. The pipe carries frames from the supervisor: DIFF_CHANGE, and at last DIFF_END. */
struct diff_request {
	struct fingerprint_key key;
	/* Reading files is the dear part, so only some changes get a fingerprint. */
	bool fingerprint_all;
	struct buffer wanted; /* the change_tag() of each, sorted by compare_tags() */
	/* Asks for a stream of the changed files themselves, with whiteouts, in place of frames. */
	bool as_layer;
	/* With any paths, asks for DIFF_CONTENT frames in place of changes. */
	struct content_request contents;
	bool skips_read_only; /* of the layers that only a whole walk can compare */
	bool lists_any_depth; /* DIFF_MAX_PATH does not apply */
};

enum diff_frame {
	DIFF_CHANGE = 1, /* struct change */
	DIFF_END = 2,
	DIFF_HEADER = 3,  /* only in a stored baseline */
	DIFF_CONTENT = 4, /* struct content */
};

struct content {
	uint32_t index; /* among the paths. It only rises. */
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
	uint64_t size; /* of a file, and otherwise 0 */
};

/* A difference from the image. The top of each writable mount always counts as modified. */
struct change {
	char *path; /* absolute */
	uint32_t kind;
	struct file_state state; /* of what was there, if it is deleted */
	uint64_t fingerprint;	 /* of a link's target, or of a wanted file's data; otherwise 0 */
	struct file_state original; /* in the image, if it is modified and that is known */
};

/* A directory with a longer path is listed, but not what is in it. */
#define DIFF_MAX_PATH (16U << 10)

wire_codec put_request_codec;
wire_codec get_request_codec;
wire_codec diff_request_codec;
wire_codec change_codec;
wire_codec content_codec;

/* Stands for a path and a size, as it goes into `wanted`. */
uint64_t change_tag(const struct fingerprint_key *key, const struct change *change);
int compare_tags(const void *left, const void *right);
/* Takes what `content` carries off `most_total`. */
void content_request_spend(struct content_request *request, const struct content *content);
