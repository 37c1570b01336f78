/* What each of a profile's tracks is, whichever way its device is spelled. */
#ifndef RHI_ANALYSIS_DEVICES_H
#define RHI_ANALYSIS_DEVICES_H

#include "analysis/analyzer.h"

/* TensorFlow lists a kernel in up to three places. */
typedef enum rhi_listing { RHI_ALL_STREAMS, RHI_COPIES, RHI_ONE_STREAM, RHI_LISTINGS } rhi_listing;

typedef struct rhi_track_role {
    rhi_string device;      /* the analyzer's string, without any stream */
    rhi_string accelerator; /* such as "gpu:0", for all of one device's tracks; 0 for a CPU */
    rhi_listing listing;
    bool only_launches; /* the accelerator's work is on its streams */
    bool repeats_ops;   /* a second record of what other tracks have */
} rhi_track_role;

/* One for each track, or NULL if memory ran out. The caller frees them. */
rhi_track_role *rhi_track_roles(rh_analyzer *analyzer, const rh_profile *profile);

#endif
