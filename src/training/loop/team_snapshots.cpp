#include "training/loop/team_snapshots.hpp"

#include "optimizers/gradient_exchange.hpp"
#include "serializers/memory_archives.hpp"

namespace catena::detail {
namespace {

SerializeCall with_carried_state(Updater& updater) {
  return [&updater](Serializer& serializer) {
    Serializer carrying = serializer.with_carried_state();
    updater.serialize(carrying);
  };
}

// Returns those of all entries that a plain serializer leaves out.
std::map<std::string, Array> carried_among(const Entries& all, Updater& updater) {
  const Recorder plain([&](Serializer& serializer) { updater.serialize(serializer); }, Naming::catena);
  std::map<std::string, Array> carried;
  for (const auto& [key, entry] : all) {
    const auto* array = std::get_if<Array>(&entry);
    if (array != nullptr && array->defined() && !plain.entries().contains(key)) carried[key] = *array;
  }
  return carried;
}

}  // namespace

std::map<std::string, Array> gather_for_snapshot(Team& team, Updater& updater) {
  for (const std::string& name : updater.optimizer_names()) Optimizers::gather_state(updater.optimizer(name));
  return team.pool_rows(carried_among(Recorder(with_carried_state(updater), Naming::catena).entries(), updater));
}

void divide_carried_state(const Team& team, Updater& updater) {
  Entries entries = Recorder(with_carried_state(updater), Naming::catena).entries();
  const std::map<std::string, Array> carried = carried_among(entries, updater);
  if (carried.empty()) return;
  for (const auto& [key, whole] : carried) {
    if (whole.ndim() == 0) continue;
    const auto [first, last] = team.own_part(whole.shape()[0]);
    entries[key] = first < last ? whole.slice(0, {first, last}).copy() : Array();
  }
  Restorer restorer(entries);
  run_on(with_carried_state(updater), restorer);
}

}  // namespace catena::detail
