#pragma once

#include "daemon/http/message.hpp"

namespace cudiag {

/// From the daemon's owner, or with the token.
bool isTrusted(const HttpRequest& request, std::string_view token);

/// Why the request must not be served, judging by its head alone. Anyone may have what `isPublic`.
std::optional<HttpResponse> guard(const HttpRequest& request, std::string_view token, bool isPublic);

} // namespace cudiag
