#include "daemon/http/message.hpp"

#include <cctype>
#include <nlohmann/json.hpp>

namespace cudiag {
namespace {

constexpr std::string_view headersOfEveryReply = "Cache-Control: private, no-cache\r\n"
                                                 "Cross-Origin-Resource-Policy: same-origin\r\n"
                                                 "Referrer-Policy: same-origin\r\n"
                                                 "X-Content-Type-Options: nosniff\r\n";

std::string_view reasonFor(int status) {
    switch (status) {
    case 200: return "OK";
    case 201: return "Created";
    case 204: return "No Content";
    case 304: return "Not Modified";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 409: return "Conflict";
    case 413: return "Content Too Large";
    case 415: return "Unsupported Media Type";
    case 422: return "Unprocessable Content";
    case 429: return "Too Many Requests";
    case 431: return "Request Header Fields Too Large";
    case 503: return "Service Unavailable";
    case 507: return "Insufficient Storage";
    default: return "Internal Server Error";
    }
}

std::string percentDecoded(std::string_view text) {
    const auto isHex = [&](std::size_t at) {
        return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at])) != 0;
    };
    std::string decoded;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '%' && isHex(at + 1) && isHex(at + 2)) {
            decoded += static_cast<char>(toInteger(text.substr(at + 1, 2), 16).value_or(0));
            at += 2;
        } else {
            decoded += text[at] == '+' ? ' ' : text[at];
        }
    }
    return decoded;
}

} // namespace

std::optional<std::string> HttpRequest::parameter(std::string_view name) const {
    std::optional<std::string> value;
    for (const auto& pair : words(query, "&"))
        if (before(pair, "=") == name)
            value = percentDecoded(after(pair, "="));
    return value;
}

HttpResponse textResponse(std::string_view contentType, std::string body) {
    const auto kept = std::make_shared<const std::string>(std::move(body));
    return {.contentType = std::string(contentType), .body = *kept, .keeper = kept};
}

HttpResponse jsonResponse(const Json& value, int status) {
    HttpResponse response = textResponse(jsonMediaType, dumpJson(value) + '\n');
    response.status = status;
    return response;
}

HttpResponse problem(int status, std::string_view detail) {
    HttpResponse response = jsonResponse(
        {{"type", "about:blank"}, {"title", reasonFor(status)}, {"status", status}, {"detail", detail}}, status);
    response.contentType = "application/problem+json";
    if (status == 429 || status == 503)
        response.headers.emplace_back("Retry-After: 1");
    return response;
}

std::string headOf(const HttpResponse& response, bool keepsAlive) {
    std::string head;
    head.reserve(640);
    const auto add = [&head](const auto&... parts) { (head.append(textOfPart(parts)), ...); };
    add("HTTP/1.1 ", response.status, ' ', reasonFor(response.status), "\r\n");
    if (!response.contentType.empty())
        add("Content-Type: ", response.contentType, "\r\n");
    if (!response.isEventStream && response.status != 204 && response.status != 304)
        add("Content-Length: ", response.body.size(), "\r\n");
    if (!response.digest.empty())
        add("ETag: \"", response.digest, "\"\r\n");
    for (const auto& line : response.headers)
        add(line, "\r\n");
    const std::string own = response.nonce.empty() ? "'self'" : cat("'nonce-", response.nonce, '\'');
    add("Content-Security-Policy: default-src 'none'; script-src ", own, "; style-src ", own,
        "; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n");
    add(headersOfEveryReply, "Connection: ", keepsAlive ? "keep-alive" : "close", "\r\n\r\n");
    return head;
}

std::string eventText(std::string_view name, const Json& data) {
    return cat("event: ", name, "\ndata: ", dumpJson(data), "\n\n");
}

} // namespace cudiag
