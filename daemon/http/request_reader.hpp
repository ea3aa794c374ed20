#pragma once

#include "daemon/http/message.hpp"

namespace cudiag {

/// Makes requests of the bytes of one connection.
class RequestReader {
public:
    enum class Step {
        NeedsMore,
        HasHead, ///< Once for each request, before any of its body is taken, so that it can be refused unread.
        HasRequest,
        Refused, ///< Nothing more can be read from this connection.
    };

    RequestReader();
    ~RequestReader();

    void feed(std::string_view bytes) { unread_ += bytes; }
    Step advance();

    /// After HasHead, and with its body after HasRequest.
    HttpRequest& request() { return request_; }
    /// After Refused.
    const HttpResponse& refusal() const { return refusal_; }

private:
    struct Parser;

    Step takeHead();
    Step refuse(int status, std::string_view detail);

    std::unique_ptr<Parser> parser_;
    std::string unread_;
    HttpRequest request_;
    HttpResponse refusal_;
};

} // namespace cudiag
