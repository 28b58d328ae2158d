/* The public header needs nothing before it, in C or in C++, and can be included twice. */
#include <vitro.h>

#include <vitro.h> /* NOLINT(readability-duplicate-include) */

#ifdef __cplusplus
/* This conflicts unless the header gave its functions C linkage. */
extern "C" const char *vitro_version(void);
#endif
