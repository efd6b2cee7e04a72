#pragma once

// Training across processes. Link with catena::distributed.

#include <catena/catena.hpp>
#include <catena/distributed/communicator.hpp>
#include <catena/distributed/data_parallel.hpp>
#include <catena/distributed/model_parallel.hpp>
