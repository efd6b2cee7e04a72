#include "distributed/state.hpp"

#include <catena/core/creation.hpp>
#include <nlohmann/json.hpp>

#include "array/row_major_bytes.hpp"
#include "kernels/narrowing.hpp"
#include "serializers/memory_archives.hpp"

namespace catena::distributed {

using namespace detail;

namespace {

// Describes an entry to the other ranks. It has everything but an array's elements, which are broadcast separately.
struct Label {
  enum class Kind : std::uint8_t { absent, array, text };

  static Label of(const Entry& entry) {
    if (const auto* words = std::get_if<std::string>(&entry)) return {.kind = Kind::text, .text = *words};
    const auto& array = std::get<Array>(entry);
    if (!array.defined()) return {};
    return {Kind::array, array.dtype(), {array.shape().begin(), array.shape().end()}};
  }

  std::string description() const {
    return (kind == Kind::array ? format("{} {}", dtype, Shape(shape)) : "text") + (is_frozen ? ", frozen" : "");
  }

  Kind kind = Kind::absent;
  Dtype dtype = Dtype::float32;
  std::vector<std::int64_t> shape = {};
  std::string text = {};
  bool is_frozen = false;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Label, kind, dtype, shape, text, is_frozen)
};
using Labels = std::map<std::string, Label>;

Labels labels_of(const Entries& entries) {
  Labels labels;
  for (const auto& [key, entry] : entries) labels[key] = Label::of(entry);
  return labels;
}

// Broadcasts the entries that `labels` describes from root's `own`. The other ranks add them to `received`.
void receive_entries(Job& job, const Labels& labels, const Entries& own, int root, Entries& received) {
  std::vector<Array> arrays;
  for (const auto& [key, label] : labels) {
    Entry entry = label.kind == Label::Kind::text ? Entry(label.text) : Entry(Array());
    if (label.kind == Label::Kind::array) {
      entry = job.rank() == root ? std::get<Array>(own.at(key)) : empty(Shape(label.shape), label.dtype);
      arrays.push_back(std::get<Array>(entry));
    }
    if (job.rank() != root) received.emplace(key, std::move(entry));
  }
  broadcast_arrays(job, arrays, root);
}

// Loads entries that came from another rank. Unlike a plain Restorer, it writes into defined arrays in place.
class ReceivedState final : public Restorer {
 public:
  using Restorer::exchange;
  using Restorer::Restorer;

  bool exchange(const std::string& key, Array& value) override {
    Array stored;
    if (!Restorer::exchange(key, stored) || (value.defined() && !stored.defined())) return false;
    if (!value.defined()) {
      value = stored;
    } else if (stored.shape() != value.shape()) {
      fail<ShapeError>("broadcast: '{}' has shape {} here but {} on the rank that sends it", key, value.shape(),
                       stored.shape());
    } else if (!have_same_bits(stored, value)) {  // a constant may be read-only
      value.copy_from(stored);
      warn_if_overflowed(format("broadcast: '{}'", key), stored, value);
    }
    return true;
  }
};

void check_same_keys(const std::vector<Labels>& all) {
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    for (const auto& [having, lacking] : {std::pair<std::size_t, std::size_t>{0, rank}, {rank, 0}}) {
      for (const auto& [key, label] : all[having]) {
        if (!all[lacking].contains(key))
          fail<ValueError>("the ranks have different models: rank {} has '{}' but rank {} does not", having, key,
                           lacking);
      }
    }
  }
}

// Assigns each entry to the lowest rank on which it is initialized, and returns the labels that each rank will send.
std::map<int, Labels> choose_sources(const std::vector<Labels>& all) {
  std::map<int, Labels> sources;
  for (const auto& entry : all[0]) {
    const std::string& key = entry.first;
    int source = -1;
    for (int rank = 0; std::cmp_less(rank, all.size()); ++rank) {
      const Label& label = all[static_cast<std::size_t>(rank)].at(key);
      if (label.kind == Label::Kind::absent) continue;
      if (source < 0) {
        source = rank;
        sources[source][key] = label;
      } else if (label.description() != sources[source][key].description()) {
        fail<ValueError>("the ranks have different models: '{}' is {} on rank {} but {} on rank {}", key,
                         sources[source][key].description(), source, label.description(), rank);
      }
    }
  }
  return sources;
}

}  // namespace

std::vector<std::optional<Parcel>> gather_parcels(Job& job, std::string_view purpose, const Array& own) {
  std::vector<std::optional<Parcel>> parcels;
  for (const Label& label : job.gather_values(purpose, Label::of(own))) {
    parcels.emplace_back();
    if (label.kind == Label::Kind::array) parcels.back() = Parcel{Shape(label.shape), label.dtype};
  }
  return parcels;
}

std::vector<Array> gather_arrays(Job& job, std::string_view purpose, const Array& own) {
  const std::vector<std::optional<Parcel>> parcels = gather_parcels(job, purpose, own);
  std::int64_t largest = 0;
  Dtype dtype = Dtype::float32;
  for (const std::optional<Parcel>& parcel : parcels) {
    if (parcel) std::tie(largest, dtype) = std::pair(std::max(largest, parcel->shape.total_size()), parcel->dtype);
  }
  const Array padded = own.defined() ? zeros({largest}, own.dtype(), own.device()) : zeros({largest}, dtype);
  if (own.defined()) Bucket::Slot{0, 0, own.shape()}.in(padded).copy_from(own);
  const Array all = job.stack(padded);
  std::vector<Array> arrays;
  arrays.reserve(parcels.size());
  for (const std::optional<Parcel>& parcel : parcels)
    arrays.push_back(parcel ? Bucket::Slot{0, 0, parcel->shape}.in(all[arrays.size()]) : Array());
  return arrays;
}

void broadcast_arrays(Job& job, const std::vector<Array>& arrays, int root) {
  constexpr std::int64_t bucket_bytes = std::int64_t{32} << 20;
  std::vector<Parcel> parcels;
  parcels.reserve(arrays.size());
  for (const Array& array : arrays) parcels.push_back({array.shape(), array.dtype()});
  for (const Bucket& bucket : make_buckets(parcels, bucket_bytes)) {
    const Array flat = empty({bucket.size}, bucket.dtype, arrays[bucket.slots[0].index].device());
    for (const Bucket::Slot& slot : bucket.slots) {
      if (job.rank() == root) slot.in(flat).copy_from(arrays[slot.index]);
    }
    job.broadcast(flat, root);
    for (const Bucket::Slot& slot : bucket.slots) {
      if (job.rank() != root) arrays[slot.index].copy_from(slot.in(flat));
    }
  }
}

void copy_state(Job& job, const std::function<void(Serializer&)>& serialize, int root) {
  const Entries own = job.rank() == root ? Recorder(serialize, Naming::catena).entries() : Entries();
  const Labels labels = job.gather_values(format("broadcast of an object from rank {}", root),
                                          labels_of(own))[static_cast<std::size_t>(root)];
  for (const auto& [key, label] : labels) check_complete("broadcast", key);
  Entries received;
  receive_entries(job, labels, own, root, received);
  if (job.rank() == root) return;
  ReceivedState state(received);
  run_on(serialize, state);
  if (!state.missing.empty())
    fail<ValueError>("broadcast: the object has '{}' on rank {} but not on rank {}", *state.missing.begin(), job.rank(),
                     root);
}

void equalize_models(Job& job, Link& model) {
  const auto serialize = [&](Serializer& serializer) { model.serialize(serializer); };
  const Entries own = Recorder(serialize, Naming::catena).entries();
  Labels labels = labels_of(own);
  for (const auto& [path, param] : model.namedparams()) {
    if (const auto label = labels.find(path.substr(1)); label != labels.end())
      label->second.is_frozen = param.is_frozen();
  }
  const std::vector<Labels> all = job.gather_values("the comparison of the models", labels);
  check_same_keys(all);
  Entries received;
  for (const auto& [source, theirs] : choose_sources(all)) receive_entries(job, theirs, own, source, received);
  ReceivedState state(received);
  run_on(serialize, state);
}

}  // namespace catena::distributed
