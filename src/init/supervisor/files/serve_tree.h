/* Answers a struct tree_request: lists the directories that it names, or reads the files. */
#pragma once

#include "init/supervisor/files/file_view.h"
#include "proto/files.h"

int serve_tree(const struct file_view *view, int root, const struct diff_request *request, int pipe,
	       struct vitro_error *err);
