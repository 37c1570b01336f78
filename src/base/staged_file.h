/* A file that is written under a hidden name, and so appears whole or not at all. */
#ifndef RHI_BASE_STAGED_FILE_H
#define RHI_BASE_STAGED_FILE_H

#include "base/directory.h"

typedef struct rhi_staged_file rhi_staged_file;

/* The directory must outlive the file. With `gzip`, what is written gets compressed. */
rh_status rhi_staged_open(const rhi_directory *directory, bool gzip, rhi_staged_file **file,
                          rh_error *error);

rh_status rhi_staged_write(rhi_staged_file *file, const void *data, size_t size, rh_error *error);

enum { RHI_PUBLISH_REPLACE = 1 };

/* Ends the file and names it. After RH_ALREADY_EXISTS, another name can be tried. */
rh_status rhi_staged_publish(rhi_staged_file *file, const char *name, unsigned flags,
                             rh_error *error);

/* Also removes a file that was not published. NULL is fine. */
void rhi_staged_free(rhi_staged_file *file);

#endif
