#include <catena/text/tokenizer.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "platform/console.hpp"

namespace catena::tool {

void tokenize(const std::string& folder) {
  const Tokenizer tokenizer(folder);
  detail::set_binary_mode(stdin);
  std::string text;
  char block[1 << 16];
  for (std::size_t size = 0; (size = std::fread(block, 1, sizeof block, stdin)) > 0;) text.append(block, size);
  if (std::ferror(stdin) != 0) throw FileError("cannot read standard input");
  std::cout << nlohmann::json(tokenizer.encode(text)).dump() << '\n';
}

}  // namespace catena::tool
