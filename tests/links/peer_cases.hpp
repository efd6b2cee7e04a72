#pragma once

#include "functions/peer_cases.hpp"

namespace catena::tests {

struct LinkCase {
  std::shared_ptr<Link> (*make)();
  Outputs (*call)(Link& link, const Variables& inputs);
};

/// By the name of the case in fixtures/.
const std::map<std::string, LinkCase>& link_cases();

}  // namespace catena::tests
