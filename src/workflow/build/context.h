/* The target's files as they go into the image, and two ways to tell that they are unchanged. */
#pragma once

#include "workflow/build/job.h"

/*
 * Digests the files' names and times, and reads none. The stamp is left empty if a file is so new
 * that it could change again within the same tick of the clock. It also lists the credentials.
 */
int context_stamp(struct build_job *job, struct digest *stamp);
/* Writes the files to `fd` as a tar archive, and digests all of them but their times and owners. */
int context_pack(const struct build_job *job, int fd, struct digest *content);
/* Adds a note to the target for the credentials that were left out. */
int context_note_credentials(const struct build_job *job);
