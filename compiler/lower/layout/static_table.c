/* The static table is one sparse table that all projections of this layout share. It holds only where each contribution
 * goes and how large it is (delivery/static.c fills it), and the runtime traverses it. Slots serve recordings alone. */
#include "compiler/lower/layout/layout.h"

const SynapseLayout STATIC_TABLE_LAYOUT = {
    .name = "sparse, in the static table",
    .is_static_table = true,
    .is_grid = true,
    .at_slot = grid_at_slot,
    .identity = grid_identity,
};
