#include "daemon/http/server.hpp"

#include "daemon/http/connection.hpp"
#include "daemon/http/peer.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <list>
#include <sys/resource.h>

namespace cudiag {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;
using Socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;
using namespace std::chrono_literals;

constexpr auto sweepPause = 3s;
constexpr int sweepsPerHeartbeat = 5;
constexpr std::size_t maxTurningAway = 64;

class SocketConnection final : public Connection {
public:
    SocketConnection(Switchboard& board, bool isOwner, Socket socket)
        : Connection(board, isOwner), socket_(std::move(socket)) {}

private:
    void receive() override {
        socket_.async_read_some(asio::buffer(buffer_),
                                [this, self = shared_from_this()](const ErrorCode& error, std::size_t size) {
                                    error ? close() : received({buffer_.data(), size});
                                });
    }

    void send(std::string_view head, std::string_view body) override {
        const std::array parts{asio::const_buffer(head.data(), head.size()),
                               asio::const_buffer(body.data(), body.size())};
        // By default Asio would write 64 KB at a time.
        const auto allAtOnce = [](const ErrorCode& error, std::size_t) { return error ? 0 : SIZE_MAX; };
        asio::async_write(socket_, parts, allAtOnce, [this, self = shared_from_this()](const ErrorCode& error, size_t) {
            error ? close() : sent();
        });
    }

    void endSending() override {
        ErrorCode ignored;
        socket_.shutdown(tcp::socket::shutdown_send, ignored);
    }

    void close() override {
        ErrorCode ignored;
        socket_.close(ignored);
    }

    Socket socket_;
    std::array<char, 4096> buffer_;
};

SocketEnd endOf(const tcp::endpoint& endpoint) {
    if (endpoint.address().is_v4())
        return SocketEnd::from(endpoint.address().to_v4().to_bytes().data(), 4, endpoint.port());
    return SocketEnd::from(endpoint.address().to_v6().to_bytes().data(), 16, endpoint.port());
}

bool isOwners(const Socket& socket) {
    ErrorCode clientError;
    ErrorCode serverError;
    const tcp::endpoint client = socket.remote_endpoint(clientError);
    const tcp::endpoint server = socket.local_endpoint(serverError);
    return !clientError && !serverError && native::isOwnConnection(endOf(client), endOf(server));
}

/// Raises the limit on open files, which is 256 on a Mac, and leaves some of them to the diagnosis.
std::size_t affordableConnections() {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    const rlimit wanted{std::min<rlim_t>(2 * limit::connections, files.rlim_max), files.rlim_max};
    if (wanted.rlim_cur > files.rlim_cur && setrlimit(RLIMIT_NOFILE, &wanted) == 0)
        files = wanted;
    return static_cast<std::size_t>(std::min<rlim_t>(limit::connections, files.rlim_cur / 2));
}

} // namespace

class Server::Listener {
public:
    Listener(const Api& api, Threads& threads) : board_{api, threads} {
        board_.post = [this](std::function<void()> work) { asio::post(io_, std::move(work)); };
        signals_.async_wait([this](const ErrorCode&, int) { stop(); });
    }

    /// If another program has that port on ::1, "localhost" would lead to it, so the port counts as taken.
    ErrorCode bindBoth(std::uint16_t wanted) {
        acceptors_.clear();
        if (const ErrorCode error = bind({asio::ip::address_v4::loopback(), wanted}))
            return error;
        const ErrorCode error = bind({asio::ip::address_v6::loopback(), port()});
        return error == asio::error::address_in_use ? error : ErrorCode();
    }

    std::uint16_t port() const { return acceptors_.front().local_endpoint().port(); }

    void run() {
        for (auto& acceptor : acceptors_)
            accept(acceptor);
        sweep();
        io_.run();
    }

    void stop() { io_.stop(); }

    void broadcast(std::string event) {
        board_.post([this, text = std::move(event)] {
            for (Connection* connection : board_.connections)
                connection->sendEvent(text);
        });
    }

private:
    ErrorCode bind(const tcp::endpoint& endpoint) {
        tcp::acceptor acceptor(io_);
        ErrorCode error;
        acceptor.open(endpoint.protocol(), error);
        if (!error)
            acceptor.set_option(tcp::acceptor::reuse_address(true), error);
        if (!error)
            acceptor.bind(endpoint, error);
        if (!error)
            acceptor.listen(tcp::acceptor::max_listen_connections, error);
        if (!error)
            acceptors_.push_back(std::move(acceptor));
        return error;
    }

    void accept(tcp::acceptor& acceptor) {
        acceptor.async_accept(io_, [this, &acceptor](const ErrorCode& error, Socket socket) {
            // An error is most likely a lack of descriptors, and trying again at once would spin.
            if (error)
                return resting_.push_back(&acceptor);
            welcome(std::move(socket));
            accept(acceptor);
        });
    }

    void welcome(Socket socket) {
        const bool isOwner = isOwners(socket);
        const std::size_t allowed = isOwner ? maxConnections_ : std::min(limit::strangers, maxConnections_ / 2);
        const std::size_t present = isOwner ? board_.connections.size() : board_.strangers;
        if (present >= allowed + maxTurningAway || board_.connections.size() >= maxConnections_ + maxTurningAway)
            return;
        ErrorCode ignored;
        socket.set_option(tcp::no_delay(true), ignored);
        const auto connection = std::make_shared<SocketConnection>(board_, isOwner, std::move(socket));
        if (present >= allowed)
            connection->turnAway(problem(503, cat(allowed, " connections are open already")));
        else
            connection->awaitRequest();
    }

    /// One timer for all deadlines, so that a request costs none.
    void sweep() {
        const auto now = Connection::Clock::now();
        for (Connection* connection : board_.connections)
            connection->checkDeadline(now);
        if (++sweeps_ % sweepsPerHeartbeat == 0)
            broadcast(": still here\n\n");
        for (tcp::acceptor* acceptor : std::exchange(resting_, {}))
            accept(*acceptor);
        timer_.expires_after(sweepPause);
        timer_.async_wait([this](const ErrorCode&) { sweep(); });
    }

    Switchboard board_; // It must outlive io_, whose pending handlers own the connections.
    asio::io_context io_{1};
    asio::signal_set signals_{io_, SIGTERM, SIGINT};
    asio::steady_timer timer_{io_};
    std::list<tcp::acceptor> acceptors_;
    std::vector<tcp::acceptor*> resting_;
    std::size_t maxConnections_ = affordableConnections();
    std::int64_t sweeps_ = 0;
};

Server::Server(const Api& api, Threads& threads) : listener_(std::make_unique<Listener>(api, threads)) {}

Server::~Server() = default;

Result<std::uint16_t> Server::listen(std::optional<std::uint16_t> port) {
    const bool takesAny = port.value_or(0) == 0;
    ErrorCode error = listener_->bindBoth(port.value_or(usualPort));
    for (int tries = 0; takesAny && error == asio::error::address_in_use && tries < 20; ++tries)
        error = listener_->bindBoth(0);
    if (!error)
        return listener_->port();
    const std::string cause = error == asio::error::address_in_use ? "it is already in use" : error.message();
    return Error{Failure::Other, cat("cannot listen on port ", port.value_or(usualPort), ": ", cause,
                                     ". Choose another with --port; --port 0 picks a free one")};
}

void Server::run() {
    listener_->run();
}

void Server::stop() {
    listener_->stop();
}

void Server::broadcast(std::string event) {
    listener_->broadcast(std::move(event));
}

} // namespace cudiag
