#include "pools/steps.h"

namespace pyhybrid {

PYHYBRID_CHANNEL_KERNEL(Pools, PoolsArguments, PoolsForward, PoolsBackward);

}  // namespace pyhybrid
