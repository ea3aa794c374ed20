#pragma once

#include <string>
#include <string_view>

// Paths as text. Nothing here looks at a file system.
namespace cudiag {

bool isAbsolute(std::string_view path);
/// `name` under `folder`, or `name` itself if it is absolute.
std::string joinPath(std::string_view folder, std::string_view name);
/// "/" for the root and its children, "." for a bare name.
std::string parentOf(std::string_view path);
std::string leafOf(std::string_view path);
/// True for the folder itself too.
bool isUnder(std::string_view path, std::string_view folder);
/// Without ".", ".." and repeated slashes. This can name another file where a link precedes "..".
std::string normalPath(std::string_view path);

} // namespace cudiag
