#pragma once

namespace catena {

/// How many threads a CPU kernel may use, the calling one included. At first it is CATENA_NUM_THREADS, or else the
/// number of cores that the process may use. Results do not depend on it.
int get_num_threads();
/// Sets it for the whole process.
void set_num_threads(int count);

}  // namespace catena
