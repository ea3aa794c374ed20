#pragma once

#include "probes/base/result.hpp"

#include <nlohmann/json_fwd.hpp>
#include <string_view>

// Only declarations: the library's full header is slow to compile, so only files at the edge include it.
namespace cudiag {

using Json = nlohmann::ordered_json;

constexpr int maxJsonDepth = 64;

/// Malformed, with the position, for text that is not JSON or nests deeper than maxJsonDepth.
Result<Json> parseJson(std::string_view text);

/// Bytes that are not UTF-8 become U+FFFD. `indent` of -1 gives one line.
std::string dumpJson(const Json& value, int indent = -1);

/// The string under `key`; empty if `object` is no object or holds no string there.
std::string stringAt(const Json& object, std::string_view key);

/// The value under `key`; null, which iterates as empty, if `object` is no object or lacks it.
const Json& valueAt(const Json& object, std::string_view key);

} // namespace cudiag
