#include <catena/training/updater.hpp>

#include "core/fail.hpp"
#include "training/feed.hpp"

namespace catena {
namespace {

void check_main(std::string_view what, std::string_view name) {
  if (name != "main") detail::fail<IndexError>("StandardUpdater: there is no {} '{}', only 'main'", what, name);
}

}  // namespace

Iterator& StandardUpdater::iterator(std::string_view name) {
  check_main("iterator", name);
  return *iterator_;
}

Optimizer& StandardUpdater::optimizer(std::string_view name) {
  check_main("optimizer", name);
  return optimizer_;
}

void StandardUpdater::update_core() {
  const std::vector<Example> examples = iterator_->next();
  if (examples.empty())
    detail::fail<ValueError>("StandardUpdater: the iterator has ended; let it repeat, or stop earlier");
  optimizer_.update([&] { return detail::feed(examples, optimizer_.target(), loss_, options_); });
  if (iterator_->is_new_epoch()) optimizer_.new_epoch();
}

void StandardUpdater::serialize(Serializer& serializer) {
  Updater::serialize(serializer);
  serializer("iterator:main", *iterator_);
  serializer("model:main", optimizer_.target());
  serializer("optimizer:main", optimizer_);
}

}  // namespace catena
