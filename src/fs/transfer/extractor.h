/*
 * Extracts records to disk. Nothing is written outside the top directory, whatever the records say
 * and whatever symbolic links already exist. Missing parents are created, and a truncated file is
 * removed. On the host and in a sandbox, a file gets its name only once it is complete, and
 * replaces an existing entry atomically.
 */
#pragma once

#include "fs/transfer/record.h"

#define EXTRACTOR_MAX_ENTRIES 10000000U
/* Directories get their modes and times last, so their paths are held until then. */
#define EXTRACTOR_MAX_DIRECTORY_BYTES (256U << 20)

enum extract_policy {
	/*
	 * The caller owns everything, and the umask applies. Nothing is setuid or setgid, FIFOs are
	 * skipped, no symbolic link is followed, and a hard link can point only to a file from the
	 * same transfer.
	 */
	EXTRACT_ON_HOST,
	/*
	 * `uid` and `gid` own everything that is new, and nothing is setuid or setgid. A symbolic
	 * link to a directory is followed, inside `root`. The umask applies.
	 */
	EXTRACT_IN_SANDBOX,
	/*
	 * These three preserve owners and all mode bits, and let any entry replace any other. A
	 * symbolic link among an entry's parents is resolved as if the top directory were "/".
	 * Where an id is not mapped, the caller remains the owner and the setuid and setgid bits
	 * are cleared.
	 */
	EXTRACT_LAYER,	 /* whiteouts are stored in the format of overlayfs with userxattr */
	EXTRACT_MERGED,	 /* whiteouts remove what they name */
	EXTRACT_STACKED, /* both: the result is one layer in place of the top and this one above it
			  */
};

struct extractor_options {
	enum extract_policy policy;
	/*
	 * The top is `name` in `dir`, or `dir` itself if `name` is NULL. All of these are borrowed.
	 */
	int dir;
	const char *name;
	const char *label;    /* what messages call the top */
	bool wants_directory; /* fail with VITRO_E_NO_SUCH_PATH if the top is not a directory */
	bool undoes_failure;  /* unless it is finished, remove the entries that did not exist before
			       */
	bool keeps_xattrs;    /* only with a policy that preserves owners */
	bool marks_implicit;  /* see IMPLICIT_ATTRIBUTE; `dir` must not be an O_PATH descriptor */

	/* Exceeding these limits fails with VITRO_E_TOO_LARGE. */
	uint64_t max_bytes;	    /* bytes of file data; 0 means no limit */
	uint64_t max_entries;	    /* 0 is EXTRACTOR_MAX_ENTRIES */
	const char *max_bytes_name; /* for the message, such as "the disk limit"; may be NULL */

	/*
	 * These apply only to EXTRACT_IN_SANDBOX, for which `label` must be the top's path in
	 * `root`.
	 */
	int root;
	uid_t uid;
	gid_t gid;
	bool takes_directories; /* one that exists gets the owner, the mode and the time too */
};

int extractor_new(const struct extractor_options *options, struct sink **sink,
		  struct vitro_error *err);
