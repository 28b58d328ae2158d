/* Decides whether a fixed program that did not crash ran its input to an ordinary end. */
#pragma once

#include "workflow/repro/trial.h"
#include "workflow/repro/verdict.h"

/*
 * Makes a clean verdict incomplete if the exit status is one that a wrapper or a runtime gives for
 * a program that did not start or did not finish.
 */
void fix_check(struct verdict *verdict, const struct trial *trial, struct slice input);
