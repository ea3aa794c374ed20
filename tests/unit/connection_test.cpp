#include "daemon/http/connection.hpp"
#include "daemon/watch/monitor.hpp"

#include <doctest/doctest.h>

using namespace cudiag;
using namespace std::chrono_literals;

namespace {

/// The test plays the socket.
class PlayedConnection final : public Connection {
public:
    using Connection::Connection;
    using Connection::received;
    using Connection::sent;

    std::string output;
    bool isClosed = false;

private:
    void receive() override {}
    void send(std::string_view head, std::string_view body) override { output += cat(head, body); }
    void endSending() override {}
    void close() override { isClosed = true; }
};

struct Bench {
    Monitor monitor{{}};
    Api api{monitor, "secret"};
    Threads threads;
    Switchboard board{api, threads};
};

} // namespace

TEST_CASE_FIXTURE(Bench, "a reader of events may lag, and is dropped only when far behind") {
    PlayedConnection reader(board, true);
    reader.received("GET /api/v1/events HTTP/1.1\r\nHost: localhost\r\n\r\n");
    reader.sendEvent("one ");
    reader.sendEvent("two");
    reader.sent();
    reader.sent();
    CHECK(reader.output.ends_with("\n\none two"));
    reader.checkDeadline(Connection::Clock::now() + 24h);
    reader.sendEvent("being sent");
    reader.sendEvent(std::string(limit::eventBacklogBytes, 'x'));
    CHECK_FALSE(reader.isClosed);
    reader.sendEvent("x");
    CHECK(reader.isClosed);
}

TEST_CASE_FIXTURE(Bench, "trickling a request does not put off its deadline") {
    PlayedConnection client(board, true);
    const auto earliest = Connection::Clock::now() + 119s;
    client.awaitRequest();
    const auto latest = Connection::Clock::now() + 120s;
    client.received("GET /api");
    client.checkDeadline(earliest);
    CHECK_FALSE(client.isClosed);
    client.checkDeadline(latest);
    CHECK(client.isClosed);
}

TEST_CASE_FIXTURE(Bench, "a token lifts the strangers' limit, and is still needed for each request") {
    PlayedConnection client(board, false);
    CHECK(board.strangers == 1);
    client.received("GET /metrics HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\n\r\n");
    CHECK(std::exchange(client.output, "").starts_with("HTTP/1.1 200"));
    CHECK(board.strangers == 0);
    client.sent();
    client.received("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n");
    CHECK(client.output.starts_with("HTTP/1.1 401"));
}
