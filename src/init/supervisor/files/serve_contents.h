/* The part of FRAME_DIFF that sends what files hold, now or in the image. */
#pragma once

#include "init/supervisor/files/file_view.h"
#include "proto/files.h"

int serve_contents(const struct file_view *view, int root, struct content_request *request,
		   int pipe, struct vitro_error *err);
