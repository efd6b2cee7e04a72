#include <algorithm>
#include <catena/distributed/model_parallel.hpp>
#include <deque>

#include "distributed/job.hpp"

namespace catena::distributed {

using namespace detail;

void MultiNodeChainList::add_stage(Stage stage) {
  const Job& job = Communicators::job(communicator_);
  for (const int rank : stage.route.rank_in) job.check_rank("add_link: rank_in", rank);
  for (const int rank : stage.route.rank_out) job.check_rank("add_link: rank_out", rank);
  const auto gives_result = [](const Stage& other) { return other.route.rank_out.empty(); };
  if (gives_result(stage) && std::ranges::any_of(stages_, gives_result))
    fail<ValueError>("add_link: only one link of a rank can be without rank_out, since the list has one result");
  std::int64_t waiting = -std::ranges::count(stage.route.rank_in, job.rank());
  for (const Stage& earlier : stages_)
    waiting +=
        std::ranges::count(earlier.route.rank_out, job.rank()) - std::ranges::count(earlier.route.rank_in, job.rank());
  if (waiting < 0) fail<ValueError>("add_link: rank_in names this rank, but no earlier link sends to it");
  stages_.push_back(std::move(stage));
}

Variable MultiNodeChainList::run(const Variables& inputs) {
  if (std::ssize(stages_) != size())
    fail<ValueError>("MultiNodeChainList: add its links with add_link, and not with append");
  std::deque<Variable> for_this_rank;
  Variable result;
  for (const auto& [index, route, call_link] : stages_) {
    Link& link = (*this)[index];
    Variables xs = route.rank_in.empty() ? inputs : Variables();
    for (const int rank : route.rank_in) {
      const bool is_own = rank == communicator_.rank();
      xs.push_back(is_own ? for_this_rank.front() : recv(communicator_, rank, link.device()));
      if (is_own) for_this_rank.pop_front();
    }
    const Variable y = call_link(link, xs);
    if (route.rank_out.empty()) result = y;
    for (const int rank : route.rank_out) {
      if (rank == communicator_.rank()) {
        for_this_rank.push_back(y);
      } else {
        send(y, communicator_, rank);
      }
    }
  }
  return connect(result);
}

}  // namespace catena::distributed
