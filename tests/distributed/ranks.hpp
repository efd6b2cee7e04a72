#pragma once

#include <catena/distributed.hpp>

#include "support/models.hpp"

// Every rank of `mpirun` runs these tests, in one order.
namespace catena::tests {

class Distributed : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_GT(size, 1) << "start these tests with mpirun";
    ranks.set_timeout(120);
    ranks.set_example_count(1);
  }

  testing::AssertionResult is_same_everywhere(const Values& own) const {
    for (const Array& theirs : ranks.allgather(make_array(own))) {
      if (values(theirs) != own) return testing::AssertionFailure() << "rank " << rank << " differs from another";
    }
    return testing::AssertionSuccess();
  }

  distributed::Communicator ranks;
  int rank = ranks.rank();
  int size = ranks.size();
  Device device = tested_device();
};

}  // namespace catena::tests
