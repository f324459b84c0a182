// Changes an input in ways that get past its parser more often than changes to random bytes do: a
// field of a message at any depth, a line or a figure of a text, or a word of binary data.
#pragma once

#include <string>

namespace jvmtap::fuzz {

void Mutate(std::string& input, bool is_message, unsigned int seed);

}  // namespace jvmtap::fuzz
