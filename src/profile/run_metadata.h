/* Reading a backend's RunMetadata into a profile. */
#ifndef RHI_PROFILE_RUN_METADATA_H
#define RHI_PROFILE_RUN_METADATA_H

#include "profile/model.h"

/* Adds its ops to a profile under construction, and keeps the bytes. */
rh_status rhi_profile_add_run_metadata(rh_profile *profile, rh_bytes run_metadata, int64_t run_id,
                                       rh_error *error);

#endif
