#pragma once

#include "daemon/http/api.hpp"
#include "daemon/http/request_reader.hpp"
#include "daemon/watch/threads.hpp"

#include <map>
#include <set>

namespace cudiag {

class Connection;

/// What the connections of one server share. Only the server's thread touches it.
struct Switchboard {
    const Api& api;
    Threads& threads;
    /// Runs that on the server's thread. It may be called from any.
    std::function<void(std::function<void()>)> post;
    std::set<Connection*> connections;
    std::size_t strangers = 0;
    std::map<Lane, std::size_t> underWay;
};

/// One client's requests and replies, in order. A subclass supplies the socket.
class Connection : public std::enable_shared_from_this<Connection> {
public:
    using Clock = std::chrono::steady_clock;

    Connection(Switchboard& board, bool isOwner);
    virtual ~Connection();

    void awaitRequest();
    /// Answers before the client has asked, and closes.
    void turnAway(const HttpResponse& response);
    /// To a client that reads events. One that falls too far behind is dropped.
    void sendEvent(std::string_view text);
    /// Closes it if the client has kept us waiting too long.
    void checkDeadline(Clock::time_point now);

protected:
    /// Each keeps the connection alive until it has called received() or sent(). A failure calls neither.
    virtual void receive() = 0;
    virtual void send(std::string_view head, std::string_view body) = 0;
    virtual void endSending() = 0;
    virtual void close() = 0;

    void received(std::string_view bytes);
    void sent();

private:
    enum class State { Reading, Streaming, Closing };

    void advance();
    bool admit(HttpRequest& request);
    void serve(HttpRequest& request);
    void serveOffThread(HttpRequest& request, Lane lane);
    void reply(HttpResponse response);
    void sendBacklog();

    Switchboard* board_;
    RequestReader reader_;
    State state_ = State::Reading;
    Clock::time_point deadline_;
    bool isOwner_;
    bool isStranger_;
    bool keepsAlive_ = true;
    bool wantsBody_ = true;
    bool isSending_ = false;
    std::string head_;
    HttpResponse response_;
    std::string backlog_;
};

} // namespace cudiag
