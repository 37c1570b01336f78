/* Nodes that save and restore all of a graph's variables, in TensorFlow's own checkpoint format. */
#ifndef RHI_ADAPTERS_TENSORFLOW_SAVER_H
#define RHI_ADAPTERS_TENSORFLOW_SAVER_H

#include "adapters/tensorflow/graph.h"

/* The names of a feed for the path, and of two targets. */
typedef struct rhi_tf_saver {
    char path[64], save[64], restore[64];
} rhi_tf_saver;

/* Adds the nodes, unless the graph has them for as many variables as it has now. */
rh_status rhi_tf_saver_for(const rhi_tf_graph *tf, rhi_tf_saver *saver, rh_error *error);

#endif
