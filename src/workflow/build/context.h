/* Packs the build context, and computes two digests that show whether it has changed. */
#pragma once

#include "host/scratch.h"
#include "workflow/build/job.h"

/*
 * Hashes the files' names and times, but not their contents. The stamp is left empty if a file is
 * so new that it could change again within the same clock tick. Also lists the files that hold
 * credentials.
 */
int context_stamp(struct build_job *job, struct digest *stamp);
/* Writes the files to `fd` as a tar archive, and hashes everything but their times and owners. */
int context_pack(const struct build_job *job, int fd, struct digest *content);
/*
 * Prepares the directory `*path` for another builder. If it holds credentials or VITRO_HOME, it is
 * copied into `copy` without them, and `*path` is replaced.
 */
int context_without_credentials(struct build_job *job, struct scratch *copy, char **path);
/* Adds a note to the target for the credentials that were left out. */
int context_note_credentials(const struct build_job *job);
