#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

// Whose connection is this? The kernel knows, since both ends are on this machine.
namespace cudiag {

struct SocketEnd {
    std::array<std::uint8_t, 16> address{}; ///< IPv4 in its mapped form, ::ffff:a.b.c.d.
    std::uint16_t port = 0;

    /// From 4 or 16 bytes in network order.
    static SocketEnd from(const void* bytes, std::size_t size, std::uint16_t port);
    bool isIpv4() const;
    bool operator==(const SocketEnd&) const = default;
};

/// The owner of the client's socket, in the text of /proc/net/tcp or tcp6. Only an established socket that is still
/// open counts: one that has sent and closed is listed as root's.
std::optional<std::uint32_t> ownerInTcpTable(std::string_view table, const SocketEnd& client, const SocketEnd& server);

namespace native {

/// Whether the client's socket is open, established and of this process's user. False where that cannot be told.
bool isOwnConnection(const SocketEnd& client, const SocketEnd& server);

} // namespace native

} // namespace cudiag
