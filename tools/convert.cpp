#include "commands.hpp"

namespace catena::tool {

// The keys stay as they are, and so does the note of whose they are.
void convert(const Source& file, const std::string& target, bool compress) {
  detail::Contents contents{.naming = file.reader().naming(), .compress = compress};
  for (const std::string& key : file.reader().keys()) contents.entries[key] = file.read(key);
  detail::write_file(target, std::nullopt, std::move(contents));
}

}  // namespace catena::tool
