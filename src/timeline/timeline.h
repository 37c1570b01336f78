/* A profile as a Chrome trace. docs/formats.md describes the result. */
#ifndef RHI_TIMELINE_TIMELINE_H
#define RHI_TIMELINE_TIMELINE_H

#include "base/staged_file.h"
#include "profile/model.h"

/* Gives a finished file, for the caller to publish and free. */
rh_status rhi_timeline_stage(const rh_profile *profile, const rhi_directory *directory,
                             const rh_timeline_options *options, rhi_staged_file **file,
                             rh_error *error);

#endif
