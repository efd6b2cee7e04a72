#pragma once

#include <catena/training/updater.hpp>
#include <functional>
#include <map>

namespace catena {

/// A step of your own. What is added to it is saved with the trainer, and each optimizer's link reports under that
/// optimizer's name.
///
///     FunctionUpdater updater([&](FunctionUpdater& u) {
///       const Batch batch = u.next_batch();
///       report("main/loss", optimizer.update([&] { return model(batch[0], batch[1]); }).array());
///     });
///     updater.add_iterator("main", SerialIterator(data, 64)).add_optimizer("main", optimizer);
///     Trainer trainer(std::move(updater));
class FunctionUpdater : public Updater {
 public:
  explicit FunctionUpdater(std::function<void(FunctionUpdater&)> step);
  FunctionUpdater(FunctionUpdater&&) = default;
  ~FunctionUpdater() override = default;

  /// The first iterator counts the epochs.
  template <std::derived_from<Iterator> Batches>
  FunctionUpdater& add_iterator(const std::string& name, Batches batches) {
    return add_iterator(name, std::unique_ptr<Iterator>(std::make_unique<Batches>(std::move(batches))));
  }
  FunctionUpdater& add_iterator(const std::string& name, std::unique_ptr<Iterator> batches);
  /// The optimizer and its link are saved, and are known to extensions by that name.
  FunctionUpdater& add_optimizer(const std::string& name, const Optimizer& optimizer);
  /// Anything else that the step changes: a link, a number, an array or an object with `serialize`. All but a link
  /// must stay in place while the updater lives.
  template <class T>
  FunctionUpdater& add_state(const std::string& name, T& state) {
    if constexpr (std::derived_from<T, Link>) {
      return keep(name, [link = LinkRef(state)](const Serializer& s, const std::string& key) { s(key, link.get()); });
    } else {
      return keep(name, [&state](const Serializer& s, const std::string& key) { s(key, state); });
    }
  }

  /// The next examples of an iterator, stacked. By default they go to the device of the first optimizer's link.
  Batch next_batch(std::string_view iterator_name = "main", const BatchOptions& options = {});
  /// Without an iterator, this counts the epochs, such as an agent's episodes.
  void new_epoch();

  double epoch_detail() override;
  Iterator& iterator(std::string_view name) override;
  Optimizer& optimizer(std::string_view name) override;
  std::vector<std::string> optimizer_names() const override;
  void serialize(Serializer& serializer) override;

 protected:
  void update_core() override;

 private:
  template <class T>
  using Named = std::vector<std::pair<std::string, T>>;
  using Exchange = std::function<void(const Serializer&, const std::string& key)>;

  FunctionUpdater& keep(const std::string& name, Exchange exchange);

  std::function<void(FunctionUpdater&)> step_;
  Named<std::unique_ptr<Iterator>> iterators_;
  Named<Optimizer> optimizers_;
  Named<Exchange> states_;
  std::int64_t epoch_ = 0;
};

}  // namespace catena
