/* Tells which third-party package a frame is in. */
#pragma once

#include "workflow/repro/parse/report.h"

/*
 * Returns text that is the same for the frames of one package, or an empty slice if nothing shows
 * that the frame is in one. A program that is installed as a package is one too.
 */
struct slice frame_dependency(enum tool tool, const struct stack_frame *frame);
